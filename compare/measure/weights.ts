import type { Block } from "../../goldens/run/run.ts";
import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { readValues } from "../../goldens/tensor/values.ts";
import type { CasePair } from "../align/cases.ts";
import { alignRows } from "../align/rows.ts";

/** Far above the noise of float32, and far below one step of float16. */
const sameWithin = 1e-4;

/** 1 for each row whose routing weights differ, in whatever order they come. Nothing, unless all `rows` have them. */
export async function unequalWeights(
  golden: Block,
  candidate: Block,
  cases: CasePair[],
  rows: number,
): Promise<Uint8Array | undefined> {
  const { pairs, position } = alignRows(golden.rows.expertWeights, candidate.rows.expertWeights, cases);
  if (position.length !== rows || pairs.some((pair) => rowWidth(pair.golden) !== rowWidth(pair.candidate)))
    return undefined;
  const unequal = new Uint8Array(rows);
  let row = 0;
  for (const pair of pairs) {
    const [ours, theirs, width] = [
      await readValues(pair.golden),
      await readValues(pair.candidate),
      rowWidth(pair.golden),
    ];
    for (let from = 0; from < ours.length; from += width) {
      const [own, other] = [ours, theirs].map((values) => values.slice(from, from + width).sort());
      unequal[row++] = Number(own!.some((weight, at) => !(Math.abs(other![at]! - weight) <= sameWithin * weight)));
    }
  }
  return unequal;
}
