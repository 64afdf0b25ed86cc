import { printable } from "../../harness/format.ts";
import { shorten } from "../../profile/trace/units.ts";
import { type Cell, paint, type Style, table } from "../terminal/table.ts";
import { columnsOf, type Section, type Tone, type Value } from "./section.ts";

export const toneStyle: Record<Tone, Style> = { good: "green", warn: "yellow", bad: "red", muted: "dim" };
const barWidth = 24;
const lineWidth = 110;

/** Breaks a sentence at spaces. Every line starts with `indent`. */
export function wrap(text: string, indent = ""): string[] {
  const line = new RegExp(`\\S.{0,${lineWidth - indent.length - 1}}(?= |$)|\\S+`, "g");
  return (printable(text).match(line) ?? []).map((part) => indent + part);
}

export function drawSection({ title, lines = [], header, rows = [], terminalRows = Infinity }: Section): string[] {
  const { names, numeric } = columnsOf(header);
  const shown = rows.slice(0, terminalRows).map((row) => row.map(cellOf));
  return [
    "",
    paint("bold", title),
    ...lines.flatMap((line) => wrap(line, "  ")),
    ...(rows.length > 0 ? table(shown, { header: names, numeric, indent: "  " }) : []),
    ...(rows.length > shown.length
      ? [paint("dim", `  and ${rows.length - shown.length} more in --json and --html`)]
      : []),
  ];
}

function cellOf(value: Value): Cell {
  if (typeof value !== "object") return value;
  if ("code" in value) return shorten(value.code, value.length);
  if ("text" in value) return { text: value.text, style: toneStyle[value.tone] };
  return { text: "█".repeat(Math.round(value.bar * barWidth)), style: value.tone ? toneStyle[value.tone] : "blue" };
}
