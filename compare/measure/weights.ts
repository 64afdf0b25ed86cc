import type { Block } from "../../goldens/run/run.ts";
import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { readValues } from "../../goldens/tensor/values.ts";
import type { CasePair } from "../align/cases.ts";
import { alignRows } from "../align/rows.ts";
import { median } from "./statistics.ts";

/** How each row's routing weights differ, in whatever order they come. Nothing, unless all `rows` have as many on both sides. */
export async function weightErrors(golden: Block, candidate: Block, cases: CasePair[], rows: number) {
  const { pairs, position } = alignRows(golden.rows.expertWeights, candidate.rows.expertWeights, cases);
  if (position.length !== rows || pairs.some((pair) => rowWidth(pair.golden) !== rowWidth(pair.candidate)))
    return undefined;
  const perRow = () => new Float64Array(rows);
  const [worst, ourSquares, products, theirSquares] = [new Float32Array(rows), perRow(), perRow(), perRow()];
  let row = 0;
  for (const pair of pairs) {
    const [ours, theirs] = [await readValues(pair.golden), await readValues(pair.candidate)];
    const width = rowWidth(pair.golden);
    for (let from = 0; from < ours.length; from += width, row++) {
      const [own, other] = [ours.subarray(from, from + width).sort(), theirs.subarray(from, from + width).sort()];
      for (let at = 0; at < width; at++) {
        worst[row] = Math.max(worst[row]!, Math.abs(other[at]! / own[at]! - 1) || 0);
        ourSquares[row]! += own[at]! ** 2;
        products[row]! += own[at]! * other[at]!;
        theirSquares[row]! += other[at]! ** 2;
      }
    }
  }
  const factor = median(products.map((product, at) => product / ourSquares[at]!)) || 1;
  const error = worst.map((_, at) => {
    const squares = theirSquares[at]! / factor ** 2 - (2 * products[at]!) / factor + ourSquares[at]!;
    return Number.isFinite(squares) ? Math.sqrt(Math.max(0, squares) / ourSquares[at]!) || 0 : Infinity;
  });
  return {
    /** The largest relative difference of one weight. */
    largest: worst,
    /** The candidate's weights over the golden's in a typical row. Engines apply a routed scale at different points. */
    factor,
    /** The row's error apart from that factor. Infinite where a weight is not finite. */
    error,
  };
}
