import { terminalText } from "../../harness/terminal.ts";
import type { Drift } from "../../nightly/drift/drift.ts";
import { statusStyle } from "../nightly/status.ts";
import { paint, table } from "../terminal/table.ts";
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

export function renderDriftTerminal(drift: Drift): string {
  const indent = "  ";
  const indented = (text: string) => indent + text;
  const events = drift.events.slice(0, shown.events).flatMap((event) => {
    const rows = event.moves
      .slice(0, shown.moves)
      .map((move) => [...moveRow(drift, move), sparkline(drift.series[move.series]!)]);
    const next = nextCommand(drift, event);
    return [
      "",
      paint("bold", eventTitle(drift, event)),
      ...table(rows, { header: moveHeader, numeric: [1, 2, 3, 4], indent }),
      ...[...eventNotes(drift, event), ...(next ? [`next  ${next}`] : [])].map(indented),
    ];
  });
  const latest = keySeries(drift).map((series) => [...seriesRow(series), sparkline(series)]);
  return terminalText([
    `${paint(statusStyle(drift.verdict), drift.verdict.toUpperCase())}  ${drift.summary}`,
    ...[scope(drift), ...remarks(drift)].map((line) => " ".repeat(drift.verdict.length) + indented(line)),
    ...events,
    ...(latest.length > 0
      ? [
          "",
          paint("bold", "errors nearest their limits, and benchmarks"),
          ...table(latest, { header: seriesHeader, numeric: [1, 2], indent }),
        ]
      : []),
  ]);
}
