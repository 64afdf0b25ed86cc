import { printable } from "../../harness/format.ts";
import type { Drift, Series } from "../../nightly/drift/drift.ts";
import { code, codeBlock, escapeMarkdown, markdownDocument, markdownTable } from "../markdown/text.ts";
import { sparkline } from "./sparkline.ts";
import {
  eventNotes,
  eventTitle,
  keySeries,
  moveHeader,
  moveRow,
  nextCommand,
  remarks,
  scope,
  seriesHeader,
  seriesRow,
  shown,
} from "./words.ts";

export function renderDriftMarkdown(drift: Drift): string {
  const list = (lines: string[]) => lines.map((line) => `- ${escapeMarkdown(line)}`).join("\n");
  const row = (cells: string[], series: Series) => [...cells.map(escapeMarkdown), code(sparkline(series))];
  const latest = keySeries(drift).map((series) => row(seriesRow(series), series));
  return markdownDocument([
    `## Drift ${drift.verdict.toUpperCase()}: ${escapeMarkdown(drift.summary)}`,
    list([scope(drift), ...remarks(drift)]),
    ...drift.events.slice(0, shown.events).flatMap((event) => {
      const rows = event.moves
        .slice(0, shown.moves)
        .map((move) => row(moveRow(drift, move), drift.series[move.series]!));
      const next = nextCommand(drift, event);
      return [
        `### ${escapeMarkdown(eventTitle(drift, event))}`,
        markdownTable([...moveHeader, "history"], rows, [1, 2, 3, 4]),
        list(eventNotes(drift, event)),
        next && codeBlock(printable(next), "sh"),
      ];
    }),
    ...(latest.length > 0
      ? ["### Errors nearest their limits, and benchmarks", markdownTable([...seriesHeader, "history"], latest, [1, 2])]
      : []),
  ]);
}
