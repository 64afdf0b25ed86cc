import type { Block } from "../../goldens/run/run.ts";
import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { readValues } from "../../goldens/tensor/values.ts";
import type { CasePair } from "../align/cases.ts";
import { alignRows } from "../align/rows.ts";
import { largest } from "./statistics.ts";

/** The largest relative difference of each row's routing weights, in whatever order they come. Nothing, unless all `rows` have them. */
export async function weightErrors(
  golden: Block,
  candidate: Block,
  cases: CasePair[],
  rows: number,
): Promise<Float32Array | undefined> {
  const { pairs, position } = alignRows(golden.rows.expertWeights, candidate.rows.expertWeights, cases);
  if (position.length !== rows || pairs.some((pair) => rowWidth(pair.golden) !== rowWidth(pair.candidate)))
    return undefined;
  const errors = new Float32Array(rows);
  let row = 0;
  for (const pair of pairs) {
    const [ours, theirs, width] = [
      await readValues(pair.golden),
      await readValues(pair.candidate),
      rowWidth(pair.golden),
    ];
    for (let from = 0; from < ours.length; from += width) {
      const [own, other] = [ours, theirs].map((values) => values.slice(from, from + width).sort());
      errors[row++] = largest(own!.map((weight, at) => Math.abs(other![at]! / weight - 1)));
    }
  }
  return errors;
}
