import type { Comparison } from "../../compare/result.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import { count, percent } from "../../harness/format.ts";
import { table } from "./table.ts";

const mostBlocks = 5;

/** What a port loses by rounding its weights otherwise, worst block first. */
export function lossLines({ requantized, blocks }: Comparison, detail: boolean): string[] {
  if (!requantized) return [];
  const losses = blocks
    .flatMap(({ output, copies, ...id }) => (output && copies ? [{ id, error: output.error, copies }] : []))
    .sort((a, b) => b.error - a.error);
  const rows = (detail ? losses : losses.slice(0, mostBlocks)).map(({ id, error, copies }) => [
    blockName(id),
    ...[error, copies.repeating, copies.limit.value].map((value) => percent(value)),
  ]);
  return [
    ...table(rows, {
      header: [`${requantized} weights`, "median error", "repeating", "its limit"],
      numeric: [1, 2, 3],
    }),
    ...(losses.length > rows.length ? [`and ${count(losses.length - rows.length, "more block")} (--verbose)`] : []),
  ];
}
