import { rowsWhere } from "../measure/statistics.ts";
import { copies, pooling } from "./policy.ts";

/** One layer's repeating error, its standard error and its noise. All are squares, with its limit's square as 1. */
export interface Reading {
  value: number;
  scatter: number;
  noise: number;
}

/** The mean of layers, in which a quiet one says more. `reach` is the smallest mean that shows a fault. */
export function pool(readings: Reading[]): { value: number; reach: number } {
  let [weights, sum, squares] = [0, 0, 0];
  for (const { value, scatter, noise } of readings) {
    const weight = (1 + noise) ** -2;
    weights += weight;
    sum += weight * value;
    squares += (weight * scatter) ** 2;
  }
  return { value: sum / weights, reach: 1 + (copies.standardErrors * Math.sqrt(squares)) / weights };
}

/** The layers, in order of depth, that share a fault which none of them may show alone. */
export function blamedAmong(readings: Reading[]): number[] {
  const clipped = readings.map((own) => ({ ...own, value: Math.min(own.value, pooling.clip + 2 * own.scatter) }));
  const ends = rowsWhere(clipped.length, (at) => at <= clipped.length - pooling.fewestLayers);
  const isFaulty = (some: Reading[]) => {
    const { value, reach } = pool(some);
    return value > reach;
  };
  // A fault starts at some depth, or ends at one.
  if (!ends.some((cut) => isFaulty(clipped.slice(cut)) || isFaulty(clipped.slice(0, clipped.length - cut)))) return [];

  // For each layer, the evidence that it has the fault. A noisy layer gives little either way.
  const { even, score, acquittal } = pooling;
  const scores = readings.map(({ value, scatter }) =>
    Math.max(score.least, Math.min(score.most, (value - even.reading) / Math.hypot(scatter, even.scatter))),
  );
  let best = { score: 0, from: 0, to: 0 };
  for (let from = 0; from < scores.length; from++)
    for (let [to, sum] = [from + 1, 0]; to <= scores.length; to++) {
      sum += scores[to - 1]!;
      // A kernel that serves most layers is likely to serve the first and last too.
      const bonus =
        2 * (to - from) > scores.length ? acquittal * (Number(from === 0) + Number(to === scores.length)) : 0;
      if (sum + bonus > best.score) best = { score: sum + bonus, from, to };
    }
  return [...scores.keys()].slice(best.from, best.to).filter((at) => scores[at]! > -acquittal);
}
