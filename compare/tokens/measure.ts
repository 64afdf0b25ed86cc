import { median } from "../../harness/select.ts";
import { tokens as policy } from "../judge/policy.ts";
import type { AlignedPrompt, Alignment, Side } from "./align.ts";
import { greedyEvidence } from "./greedy.ts";
import { JoinedStep } from "./joined-step.ts";
import { measureStep } from "./measure-step.ts";
import { type Estimate, meanOverPrompts, sum, typicalOverPrompts } from "./statistics.ts";
import { rowsWhere, type ScoredSteps, type Span, scoredSteps } from "./steps.ts";

/** Its span of rows holds the aligned steps at which both sides hold numbers. */
export interface MeasuredPrompt extends AlignedPrompt, Span {
  /** Each side's first step with a NaN, before or after a fork. */
  nan: { golden: number | undefined; candidate: number | undefined };
  /** See `greedyEvidence`. */
  greedy: number | undefined;
  /** The aligned steps at which neither side holds a logprob. */
  blank: number[];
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

/** Plus infinity, and a figure that float32 cannot hold, are as broken as NaN. */
const broken = 1e39;

export function measureTokens({ prompts: aligned, vocabulary }: Alignment): Measures {
  const joined = new JoinedStep(vocabulary);
  const scored = scoredSteps(sum(aligned.map(({ steps }) => steps)));
  const greedy = greedyEvidence(aligned);
  let rows = 0;
  const prompts = aligned.map(({ golden, candidate, steps, forkStep }, at): MeasuredPrompt => {
    const [goldenNaN, candidateNaN] = [stepsWithNaN(golden), candidate ? stepsWithNaN(candidate) : []];
    const skipped = goldenNaN.length + candidateNaN.length > 0 ? new Set([...goldenNaN, ...candidateNaN]) : undefined;
    const [from, blank] = [rows, [] as number[]];
    for (let step = 0; candidate && step < steps; step++) {
      if (skipped?.has(step)) continue;
      if (joined.read(golden, candidate, step).size === 0) {
        blank.push(step);
        continue;
      }
      measureStep(joined, scored, rows);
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
    scored,
    joined,
    steps: rows,
    kl: meanOverPrompts(scored.kl.subarray(0, rows), prompts),
    error: typical(scored.error),
    gain: systematic(typical(scored.gain)),
    shift: systematic(typical(scored.shift)),
    correlation: median(scored.correlation.subarray(0, rows)),
    spacing: median(scored.spacing.subarray(0, rows)),
  };
}

function stepsWithNaN({ tokens, logprobs, top }: Side): number[] {
  const listsAreSound = (from: number, to: number) => !top || areSound(top.logprobs, top.starts[from]!, top.ends[to]!);
  const checksLists = !listsAreSound(0, (top?.starts.length ?? 0) - 1);
  const isBroken = (step: number) => !(logprobs[step]! < broken) || (checksLists && !listsAreSound(step, step));
  return rowsWhere({ from: 0, to: tokens.length }, isBroken);
}

function areSound(logprobs: Float32Array | Float64Array, start: number, end: number): boolean {
  const limit = broken;
  for (let entry = start | 0; entry < (end | 0); entry++) if (!(logprobs[entry]! < limit)) return false;
  return true;
}
