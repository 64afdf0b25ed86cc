/** A mean over prompts. */
export interface Estimate {
  value: number;
  /** Half the width of its 99% interval. */
  margin: number;
  /** The standard deviation of one step. */
  scatter: number;
  steps: number;
}

/** Steps of one prompt share their context. This correlation is assumed until enough prompts show the real one. */
const assumedCorrelation = 0.2;
/** How many prompts that assumption is worth. */
const assumedPrompts = 4;

/** Ignores NaN, and is NaN where nothing is left. */
export function median(values: readonly number[]): number {
  const sorted = new Float64Array(values).sort();
  let length = sorted.length;
  while (length > 0 && Number.isNaN(sorted[length - 1])) length--;
  return length === 0 ? Number.NaN : (sorted[(length - 1) >> 1]! + sorted[length >> 1]!) / 2;
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Like `meanOverPrompts`, but a few wild steps, such as those with a flipped route, cannot move it. */
export function typicalOverPrompts(prompts: number[][]): Estimate | null {
  const all = concatenate(prompts);
  const centre = median(all);
  // Two standard deviations of a normal distribution are about three of its median deviations.
  const reach = 3 * median(all.map((value) => Math.abs(value - centre)));
  const clip = (value: number) => Math.min(Math.max(value, centre - reach), centre + reach);
  return meanOverPrompts(prompts.map((steps) => steps.map(clip)));
}

/** A random-effects mean: a long prompt counts for little more than a short one. NaN steps are left out. */
export function meanOverPrompts(given: number[][]): Estimate | null {
  const prompts = given.map((steps) => steps.filter((value) => !Number.isNaN(value))).filter(({ length }) => length);
  if (prompts.length === 0) return null;
  const all = concatenate(prompts);
  const means = prompts.map(mean);
  const weights = prompts.map(({ length }) => 1 / (assumedCorrelation + (1 - assumedCorrelation) / length));
  const value = sum(means.map((own, index) => own * weights[index]!)) / sum(weights);
  const variance = sum(all.map((step) => (step - value) ** 2)) / Math.max(1, all.length - 1);
  const between = sum(means.map((own, index) => (own - value) ** 2 * weights[index]!));
  const freedom = prompts.length - 1 + assumedPrompts;
  const standardError = Math.sqrt((between + assumedPrompts * variance) / freedom / sum(weights));
  return { value, margin: studentT(freedom) * standardError, scatter: Math.sqrt(variance), steps: all.length };
}

/** `flat()` is ten times slower on long arrays of numbers. */
function concatenate(prompts: number[][]): number[] {
  const all: number[] = [];
  for (const steps of prompts) for (const value of steps) all.push(value);
  return all;
}

/** The two-sided 99% point, by the Cornish-Fisher series: within 2% from 4 degrees of freedom. */
function studentT(freedom: number): number {
  return 2.576 + 4.916 / freedom + 8.835 / freedom ** 2 + 12.14 / freedom ** 3;
}
