import { median } from "../../harness/select.ts";
import { tokens as policy } from "../judge/policy.ts";
import type { Span } from "./steps.ts";

/** A mean over prompts. */
export interface Estimate {
  value: number;
  /** Half the width of its 99% interval. */
  margin: number;
  /** The standard deviation of one step. */
  scatter: number;
  steps: number;
}

const { correlation: assumedCorrelation, prompts: assumedPrompts } = policy.assumed;

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Like `meanOverPrompts`, but a few wild steps, such as those with a flipped route, cannot move it. */
export function typicalOverPrompts(steps: Float64Array, prompts: Span[]): Estimate | null {
  const centre = median(steps);
  const changed = new Float64Array(steps.length);
  for (let row = 0; row < steps.length; row++) changed[row] = Math.abs(steps[row]! - centre);
  const reach = policy.typicalReach * median(changed);
  for (let row = 0; row < steps.length; row++)
    changed[row] = Math.min(Math.max(steps[row]!, centre - reach), centre + reach);
  return meanOverPrompts(changed, prompts);
}

/** A random-effects mean: a long prompt counts for little more than a short one. NaN steps are left out. */
export function meanOverPrompts(steps: Float64Array, prompts: Span[]): Estimate | null {
  const [means, weights]: [number[], number[]] = [[], []];
  let counted = 0;
  for (const prompt of prompts) {
    const { mean, length } = meanOf(steps, prompt);
    if (length === 0) continue;
    means.push(mean);
    weights.push(1 / (assumedCorrelation + (1 - assumedCorrelation) / length));
    counted += length;
  }
  if (counted === 0) return null;
  const value = sum(means.map((own, index) => own * weights[index]!)) / sum(weights);
  const variance = squaresAbout(value, steps) / Math.max(1, counted - 1);
  const between = sum(means.map((own, index) => (own - value) ** 2 * weights[index]!));
  const freedom = means.length - 1 + assumedPrompts;
  const standardError = Math.sqrt((between + assumedPrompts * variance) / freedom / sum(weights));
  return { value, margin: studentT(freedom) * standardError, scatter: Math.sqrt(variance), steps: counted };
}

/** Of the steps that are not NaN. */
export function meanOf(steps: Float64Array, { from, to }: Span): { mean: number; length: number } {
  let [total, length] = [0, 0];
  for (let row = from; row < to; row++) {
    if (Number.isNaN(steps[row])) continue;
    total += steps[row]!;
    length++;
  }
  return { mean: total / length, length };
}

function squaresAbout(centre: number, steps: Float64Array): number {
  let total = 0;
  for (let row = 0; row < steps.length; row++) total += (steps[row]! - centre) ** 2 || 0;
  return total;
}

/** The two-sided 99% point, by the Cornish-Fisher series: within 2% from 4 degrees of freedom. */
function studentT(freedom: number): number {
  return 2.576 + 4.916 / freedom + 8.835 / freedom ** 2 + 12.14 / freedom ** 3;
}
