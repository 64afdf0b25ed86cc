import { printable } from "../../harness/format.ts";
import type { Drift } from "../../nightly/drift/drift.ts";
import { code, codeBlock, escapeMarkdown, markdownDocument, markdownTable } from "../markdown/text.ts";
import { sparkline } from "./sparkline.ts";
import { remarks, textTables } from "./words.ts";

export function renderDriftMarkdown(drift: Drift): string {
  const list = (lines: string[]) => lines.map((line) => `- ${escapeMarkdown(line)}`).join("\n");
  return markdownDocument([
    `## Drift ${drift.verdict.toUpperCase()}: ${escapeMarkdown(drift.summary)}`,
    list(remarks(drift)),
    ...textTables(drift).flatMap(({ title, header, numeric, rows, notes, next }) => {
      const drawn = rows.map(({ cells, series }) => [...cells.map(escapeMarkdown), code(sparkline(series))]);
      const table = markdownTable([...header, "history"], drawn, numeric);
      return [`### ${escapeMarkdown(title)}`, table, list(notes), next && codeBlock(printable(next), "sh")];
    }),
  ]);
}
