import { GoldensError } from "../../harness/errors.ts";
import { unusedName } from "../formats/value.ts";
import { blockName } from "../run/block-id.ts";
import type { Block } from "../run/run.ts";
import { sliceRows, type Tensor } from "../tensor/tensor.ts";
import { tensorFromArray } from "../tensor/values.ts";
import { batchesOf, type Scheduled } from "./batches.ts";
import { rowsSuffix, tensorName } from "./export.ts";
import type { InputRow } from "./inputs.ts";
import { areAlike, joinPadded, joinPicks, rowFinder } from "./pick.ts";

/** They say how the input came about, or what went on between blocks. */
const leftOut = /^(input$|bank|arrival)/;

/** 64 bits, which torch and numpy both index with. */
const indices = (values: number[]) => tensorFromArray(BigInt64Array.from(values, BigInt));

/** A block's tensors for these input rows, under their names in an export. */
export async function blockTensors(block: Block, rows: InputRow[], cases: Scheduled[]): Promise<Map<string, Tensor>> {
  const inputs = rows.map(({ input }) => input);
  if (!areAlike(inputs)) throw new GoldensError(`the inputs of ${blockName(block)} differ in width or dtype`);
  const starts = rows.flatMap((row, at) => (row.case === rows[at - 1]?.case ? [] : [at]));
  const batches = batchesOf(rows, cases);
  const tensors = new Map([
    ["input", joinPicks(inputs)],
    ["positions", indices(rows.map(({ position }) => position))],
    ["cu_seqlens", tensorFromArray(Int32Array.from([...starts, rows.length]))],
    ["batch_order", indices(batches.order)],
    ["cu_batches", tensorFromArray(Int32Array.from(batches.starts))],
  ]);
  const { output, outputSketch, choiceDigest, ...roles } = block.rows;
  const named = Object.entries({
    output,
    ...roles,
    ...(block.site === "attn" && { outputSketch, choiceDigest }),
  }).flatMap(([role, parts]) => (parts && !leftOut.test(role) ? [[tensorName(role), parts] as const] : []));
  let outputRows: string | undefined;
  for (const [wanted, parts] of [...named, ...Object.entries(block.others ?? {})]) {
    const [name, find] = [unusedName(tensors, wanted), rowFinder(parts)];
    const held = rows.flatMap(({ expectedAt }, at) => (find(expectedAt) ? [at] : []));
    const picks = held.map((at) => find(rows[at]!.expectedAt)!);
    if (name === tensorName("valueWeights")) tensors.set(name, parts[0]!.tensor);
    if (picks.length === 0 || tensors.has(name)) continue;
    if (areAlike(picks)) tensors.set(name, joinPicks(picks));
    else if (name === tensorName("selection")) tensors.set(name, await joinPadded(picks));
    else
      for (const [at, { tensor, row }] of picks.entries())
        tensors.set(`${name}.${at}`, sliceRows(tensor, row, row + 1));
    if (held.join() !== outputRows) tensors.set(name + rowsSuffix, indices(held));
    outputRows ??= held.join();
  }
  for (const [name, value] of Object.entries(block.facts?.inside ?? {}))
    if (typeof value === "number") tensors.set(tensorName(name), tensorFromArray(Float64Array.of(value), []));
  return tensors;
}
