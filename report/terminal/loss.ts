import type { Comparison } from "../../compare/result.ts";
import { count, percent } from "../../harness/format.ts";
import { losses } from "../sentences.ts";
import { table } from "./table.ts";

const mostBlocks = 5;

/** What a port loses by rounding its weights otherwise, worst block first. */
export function lossLines(comparison: Comparison, detail: boolean): string[] {
  const all = losses(comparison);
  if (all.length === 0) return [];
  const rows = (detail ? all : all.slice(0, mostBlocks)).map(({ name, error, copies }) => [
    name,
    ...[error, copies.repeating, copies.limit.value].map((value) => percent(value)),
  ]);
  const header = [`${comparison.requantized} weights`, "median error", "repeating", "its limit"];
  return [
    ...table(rows, { header, numeric: [1, 2, 3] }),
    ...(all.length > rows.length ? [`and ${count(all.length - rows.length, "more block")} (--verbose)`] : []),
  ];
}
