import { median } from "../../harness/select.ts";
import { tokens as policy } from "../judge/policy.ts";
import type { AlignedPrompt, alignTokens, Side } from "./align.ts";
import { greedyEvidence } from "./greedy.ts";
import { JoinedStep } from "./joined-step.ts";
import { measureStep } from "./measure-step.ts";
import { type Estimate, meanOverPrompts, sum, typicalOverPrompts } from "./statistics.ts";
import { rowsWhere, type Span, scoredSteps } from "./steps.ts";

/** Its span of rows holds the aligned steps at which both sides hold numbers. */
export interface MeasuredPrompt extends AlignedPrompt, Span {
  /** Each side's first step with a NaN, before or after a fork. */
  nan: { golden: number | undefined; candidate: number | undefined };
  /** See `greedyEvidence`. */
  greedy: number | undefined;
  /** The aligned steps at which neither side holds a logprob. */
  blank: number[];
}

export type Measures = ReturnType<typeof measureTokens>;

/** Plus infinity, and a figure that float32 cannot hold, are as broken as NaN. */
const broken = 1e39;

export function measureTokens({ prompts: aligned, vocabulary, extraPrompts }: ReturnType<typeof alignTokens>) {
  const joined = new JoinedStep(vocabulary);
  const scored = scoredSteps(sum(aligned.map(({ steps }) => steps)));
  const greedy = greedyEvidence(aligned);
  let rows = 0;
  const prompts = aligned.map(({ golden, candidate, steps, forkStep }, at): MeasuredPrompt => {
    const [goldenNaN, candidateNaN] = [stepsWithNaN(golden), candidate ? stepsWithNaN(candidate) : []];
    const skipped = new Set([...goldenNaN, ...candidateNaN]);
    const [from, blank] = [rows, [] as number[]];
    for (let step = 0; candidate && step < steps; step++) {
      if (skipped.has(step)) continue;
      if (joined.read(golden, candidate, step).size === 0) {
        blank.push(step);
        continue;
      }
      measureStep(joined, scored, rows);
      scored.prompt[rows] = at;
      scored.step[rows++] = step;
    }
    const nan = { golden: goldenNaN[0], candidate: candidateNaN[0] };
    return { golden, candidate, steps, forkStep, from, to: rows, nan, greedy: greedy[at], blank };
  });
  const typical = (column: Float64Array) => typicalOverPrompts(column.subarray(0, rows), prompts);
  const systematic = (estimate: Estimate | null) =>
    estimate && estimate.steps >= policy.fewestSteps ? estimate : null;
  return {
    prompts,
    extraPrompts,
    vocabulary,
    scored,
    /** Reads any step again. */
    joined,
    /** How many rows of `scored` are filled. */
    steps: rows,
    goldenSteps: sum(aligned.map(({ golden }) => golden.tokens.length)),
    kl: meanOverPrompts(scored.kl.subarray(0, rows), prompts),
    error: typical(scored.error),
    gain: systematic(typical(scored.gain)),
    shift: systematic(typical(scored.shift)),
    /** Of a typical step. */
    correlation: median(scored.correlation.subarray(0, rows)),
    spacing: median(scored.spacing.subarray(0, rows)),
  };
}

function stepsWithNaN({ tokens, logprobs, top }: Side): number[] {
  return rowsWhere({ from: 0, to: tokens.length }, (step) => {
    for (let entry = top?.starts[step] ?? 0, end = top?.ends[step] ?? 0; entry < end; entry++)
      if (!(top!.logprobs[entry]! < broken)) return true;
    return !(logprobs[step]! < broken);
  });
}
