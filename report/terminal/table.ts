import { stripVTControlCharacters, styleText } from "node:util";
import { printable } from "../../harness/format.ts";
import { hideColours, safeLine, showColours, terminalText } from "../../harness/terminal.ts";

export type Style = Parameters<typeof styleText>[0];
export type Cell = string | number | { text: string; style: Style };

interface TableOptions {
  header?: string[];
  /** The indices of the columns that are set flush right. */
  numeric?: number[];
  indent?: string;
}

/** Colours text where stdout is a terminal that takes colour. The colour shows once `terminalText` has joined the lines. */
export function paint(style: Style, text: string): string {
  return hideColours(styleText(style, printable(text), { stream: process.stdout }));
}

export function statusStyle(status: string): Style {
  return status === "pass" ? "green" : status === "fail" ? "red" : status === "inherits" ? "dim" : "yellow";
}

/** Aligns rows into lines. */
export function table(rows: Cell[][], { header, numeric = [], indent = "" }: TableOptions = {}): string[] {
  const heading = header ? [header.map((text): Cell => ({ text, style: "dim" }))] : [];
  const cells = [...heading, ...rows].map((row) => row.map(show));
  const widths: number[] = [];
  for (const row of cells)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  const pad = (cell: string, column: number) => {
    const space = " ".repeat(widths[column]! - widthOf(cell));
    return numeric.includes(column) ? space + cell : cell + space;
  };
  return cells.map((row) => (indent + row.map(pad).join("  ")).trimEnd());
}

/** Joins groups of lines, less the empty ones, with a blank line between them. */
export function paragraphs(groups: string[][]): string {
  return terminalText(groups.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])).slice(1));
}

function show(cell: Cell): string {
  // Escapes take room, so they are made before the columns are measured.
  const text = safeLine(typeof cell === "object" ? cell.text : String(cell));
  return typeof cell === "object" && text ? paint(cell.style, text) : text;
}

function widthOf(cell: string): number {
  return [...stripVTControlCharacters(showColours(cell))].length;
}
