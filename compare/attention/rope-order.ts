import { median } from "../measure/statistics.ts";
import { type Span, spanError, type VectorPair } from "./differences.ts";

/** Where the value at `at` of the golden's rope part lies in the candidate's. */
type Order = (at: number, half: number) => number;

const orders: Order[] = [
  (at, half) => (at >> 1) + (at & 1) * half,
  (at, half) => 2 * (at % half) + Math.floor(at / half),
];
const sampleSize = 64;

/**
 * Engines keep a rotated pair side by side, or half a span apart. Where a query and its keys agree on the order, it
 * changes nothing, so the candidate's vectors are put in the golden's. Each group must gain from it.
 */
export function matchRopeOrder(rope: Span, ...groups: VectorPair[][]): VectorPair[][] {
  const reorder = (pairs: VectorPair[], order: Order) =>
    pairs.map((pair) => {
      const candidate = pair.candidate.slice();
      for (let at = 0; at < rope.to - rope.from; at++)
        candidate[rope.from + at] = pair.candidate[rope.from + order(at, (rope.to - rope.from) / 2)]!;
      return { ...pair, candidate };
    });
  const error = (pairs: VectorPair[]) => median(pairs.map((pair) => spanError(pair, rope)));
  const samples = groups.map((pairs) => pairs.slice(-sampleSize));
  const better = orders.find((order) => samples.every((pairs) => error(reorder(pairs, order)) < error(pairs) / 2));
  return better ? groups.map((pairs) => reorder(pairs, better)) : groups;
}
