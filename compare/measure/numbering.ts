import { viewInts } from "../../goldens/tensor/values.ts";
import type { Aligned } from "../align/rows.ts";
import { layout, selection } from "../judge/policy.ts";
import type { TensorPair } from "../kernel/measure-rows.ts";
import { pickRows } from "./columns.ts";
import { largest, mean, rowsWhere } from "./statistics.ts";

const rowsToRead = 32;

/**
 * Whether two selections cannot be held against each other, because they name cache slots and the pages lie elsewhere.
 * A sparse kernel is given slots, and a hook on it dumps them. `share` is how much of each row's set differs.
 */
export async function areRenumbered(
  { pairs, position }: Aligned,
  share: Float32Array,
  picks: number,
): Promise<boolean> {
  const keepingAll = rowsWhere(share.length, (row) => position[row]! < picks);
  if (keepingAll.length > 0 ? keepingAll.every((row) => share[row] === 0) : mean(share) <= selection.most) return false;
  const step = Math.ceil(share.length / rowsToRead);
  const rows = rowsWhere(share.length, (row) => row % step === 0);
  const sampled = pickRows(pairs, rows);
  const read = (side: keyof TensorPair) => Promise.all(sampled.map((pair) => viewInts(pair[side])));
  const [ours, theirs] = [await read("golden"), await read("candidate")];
  // A wrong causal mask also picks past a row's position, but it picks more, or only just past.
  const filled = (row: Int32Array) => row.filter((pick) => pick >= 0).length;
  if (ours.some((row, at) => filled(row) !== filled(theirs[at]!))) return false;
  const holdsSlots = (side: Int32Array[]) =>
    side.filter((row, at) => largest(row) >= position[rows[at]!]! + layout.slots.beyond).length >
    layout.slots.share * rows.length;
  return holdsSlots(ours) || holdsSlots(theirs);
}
