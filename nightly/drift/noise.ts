import { select } from "../../harness/select.ts";
import type { Segment } from "./segments.ts";

/** The standard deviation of a point, from the differences between neighbours, which steps and slopes barely touch. */
export function spreadOf(values: ArrayLike<number>): number {
  const gaps = new Float64Array(Math.max(0, values.length - 1));
  if (gaps.length === 0) return 0;
  for (let at = 0; at < gaps.length; at++) gaps[at] = values[at + 1]! - values[at]!;
  const slope = select(gaps, gaps.length, (gaps.length - 1) >> 1);
  for (let at = 0; at < gaps.length; at++) gaps[at] = Math.abs(gaps[at]! - slope);
  // The median would be zero for a series that flips between two values. In normal noise, this is 1.04 deviations.
  const cutoff = 3 * select(gaps, gaps.length, Math.floor(0.7 * (gaps.length - 1)));
  let sum = 0;
  let kept = 0;
  for (let at = 0; at < gaps.length; at++)
    if (gaps[at]! <= cutoff) {
      sum += gaps[at]! * gaps[at]!;
      kept++;
    }
  return Math.sqrt(sum / kept / 2);
}

/**
 * The variance that means of many points show around a fit. Where a slow machine stays slow for days, neighbours are
 * alike, and this is several times the variance of one point (taken as an AR(1) process).
 */
export function lastingVariance(values: Float64Array, segments: Segment[]): number {
  let [squares, products, previous] = [0, 0, 0];
  for (const { from, to, first, last } of segments)
    for (let at = from; at < to; at++) {
      const residual = values[at]! - first - ((last - first) * (at - from)) / (to - from - 1);
      squares += residual * residual;
      products += residual * previous;
      previous = residual;
    }
  const likeness = Math.min(0.8, Math.max(0, products / (squares || 1)));
  return ((squares / (values.length - segments.length)) * (1 + likeness)) / (1 - likeness);
}
