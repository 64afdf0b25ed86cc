import { select } from "../../harness/select.ts";
import type { Segment } from "./segments.ts";

/** The standard deviation of a point, from the differences between neighbours, which steps and slopes barely touch. */
export function spreadOf(values: number[]): number {
  if (values.length < 2) return 0;
  const ranked = (list: number[], share: number) =>
    select(new Float64Array(list), list.length, Math.floor(share * (list.length - 1)));
  const steps = values.slice(1).map((value, at) => value - values[at]!);
  const slope = ranked(steps, 0.5);
  const gaps = steps.map((step) => Math.abs(step - slope));
  // The median would be zero for a series that flips between two values. In normal noise, this is 1.04 deviations.
  const cutoff = 3 * ranked(gaps, 0.7);
  const kept = gaps.filter((gap) => gap <= cutoff);
  return Math.sqrt(kept.reduce((sum, gap) => sum + gap * gap, 0) / kept.length / 2);
}

/**
 * The variance that means of many points show around a fit. Where a slow machine stays slow for days, neighbours are
 * alike, and this is several times the variance of one point (taken as an AR(1) process).
 */
export function lastingVariance(values: number[], segments: Segment[]): number {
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
