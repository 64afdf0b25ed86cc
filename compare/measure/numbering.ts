import { viewInts } from "../../goldens/tensor/values.ts";
import type { Aligned } from "../align/rows.ts";
import { pickRows } from "./columns.ts";
import { largest, mean, rowsWhere } from "./statistics.ts";

const rowsToRead = 32;
/** No healthy indexer disagrees with another on more of its picks. */
const mostSwapped = 0.2;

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
  if (keepingAll.length > 0 ? keepingAll.every((row) => share[row] === 0) : mean(share) <= mostSwapped) return false;
  const step = Math.ceil(share.length / rowsToRead);
  const rows = rowsWhere(share.length, (row) => row % step === 0);
  const sampled = pickRows(pairs, rows);
  // A position is never past its own row's.
  const holdsSlots = async (side: "golden" | "candidate") => {
    const highest = await Promise.all(sampled.map(async (pair) => largest(await viewInts(pair[side]))));
    return highest.filter((pick, at) => pick > position[rows[at]!]!).length > rows.length / 4;
  };
  return (await holdsSlots("golden")) || holdsSlots("candidate");
}
