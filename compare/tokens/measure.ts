import { median } from "../../harness/select.ts";
import type { AlignedPrompt, Alignment, Side } from "./align.ts";
import { JoinedStep } from "./joined-step.ts";
import { type Estimate, meanOverPrompts, sum, typicalOverPrompts } from "./statistics.ts";
import { measureNames, type ScoredSteps, type Span, scoredSteps } from "./steps.ts";

/** Its span of rows holds the aligned steps at which both sides hold numbers. */
export interface MeasuredPrompt extends AlignedPrompt, Span {
  /** Each side's first step with a NaN, before or after a fork. */
  nan: { golden: number | undefined; candidate: number | undefined };
}

export interface Measures {
  prompts: MeasuredPrompt[];
  scored: ScoredSteps;
  /** Reads any step again. */
  joined: JoinedStep;
  /** How many rows of `scored` are filled. */
  steps: number;
  kl: Estimate | null;
  error: Estimate | null;
  gain: Estimate | null;
  shift: Estimate | null;
  /** Of a typical step. */
  correlation: number;
  spacing: number;
}

/** With fewer steps than this, their scatter is unknown and one odd step looks systematic. */
export const fewestSteps = 8;

export function measureTokens({ prompts: aligned, vocabulary }: Alignment): Measures {
  const joined = new JoinedStep(vocabulary);
  const scored = scoredSteps(sum(aligned.map(({ steps }) => steps)));
  const columns = measureNames.map((name) => scored[name]);
  let rows = 0;
  const prompts = aligned.map(({ golden, candidate, steps, forkStep }): MeasuredPrompt => {
    const [goldenNaN, candidateNaN] = [stepsWithNaN(golden), candidate ? stepsWithNaN(candidate) : []];
    const skipped = goldenNaN.length + candidateNaN.length > 0 ? new Set([...goldenNaN, ...candidateNaN]) : undefined;
    const from = rows;
    for (let step = 0; candidate && step < steps; step++) {
      if (skipped?.has(step) || joined.read(golden, candidate, step).size === 0) continue;
      const results = joined.measure();
      for (let column = 0; column < columns.length; column++) columns[column]![rows] = results[column]!;
      scored.step[rows++] = step;
    }
    const nan = { golden: goldenNaN[0], candidate: candidateNaN[0] };
    return { golden, candidate, steps, forkStep, from, to: rows, nan };
  });
  const typical = (column: Float64Array) => typicalOverPrompts(column.subarray(0, rows), prompts);
  const systematic = (estimate: Estimate | null) => (estimate && estimate.steps >= fewestSteps ? estimate : null);
  return {
    prompts,
    scored,
    joined,
    steps: rows,
    kl: meanOverPrompts(scored.kl.subarray(0, rows), prompts),
    error: typical(scored.error),
    gain: systematic(typical(scored.gain)),
    shift: systematic(typical(scored.shift)),
    correlation: median(scored.correlation, 0, rows),
    spacing: median(scored.spacing, 0, rows) || 0,
  };
}

/** Plus infinity, and a figure that float32 cannot hold, are as broken as NaN. */
function stepsWithNaN({ tokens, logprobs, top }: Side): number[] {
  const steps: number[] = [];
  const listed = top?.logprobs;
  for (let step = 0; step < tokens.length; step++) {
    const end = top?.ends[step] ?? 0;
    let entry = top?.starts[step] ?? 0;
    while (entry < end && listed![entry]! < 1e39) entry++;
    if (entry < end || !(logprobs[step]! < 1e39)) steps.push(step);
  }
  return steps;
}
