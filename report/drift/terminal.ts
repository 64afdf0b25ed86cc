import { terminalText } from "../../harness/terminal.ts";
import type { Drift } from "../../nightly/drift/drift.ts";
import { paint, statusStyle, table } from "../terminal/table.ts";
import { sparkline } from "./sparkline.ts";
import { remarks, textTables } from "./words.ts";

const indent = "  ";

export function renderDriftTerminal(drift: Drift): string {
  const tables = textTables(drift).flatMap(({ title, header, numeric, rows, notes, next }) => {
    const drawn = rows.map(({ cells, series }) => [...cells, sparkline(series)]);
    const after = [...notes, ...(next ? [`next  ${next}`] : [])].map((line) => indent + line);
    return ["", paint("bold", title), ...table(drawn, { header, numeric, indent }), ...after];
  });
  return terminalText([
    `${paint(statusStyle(drift.verdict), drift.verdict.toUpperCase())}  ${drift.summary}`,
    ...remarks(drift).map((line) => " ".repeat(drift.verdict.length) + indent + line),
    ...tables,
  ]);
}
