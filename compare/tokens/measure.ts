import type { Generation } from "../../goldens/logprobs/generation.ts";
import type { AlignedPrompt, Alignment } from "./align.ts";
import { Distribution } from "./distribution.ts";
import { divergence } from "./divergence.ts";
import { logitError, logitSpacing } from "./logit-error.ts";
import { type Estimate, meanOverPrompts, median, typicalOverPrompts } from "./statistics.ts";

export interface StepMeasure {
  step: number;
  kl: number;
  error: number;
  gain: number;
  correlation: number;
  shift: number;
  largest: number;
  largestSlot: number;
  weighted: number;
  weightedSlot: number;
  spacing: number;
  /** How many tokens the shorter list holds, and how many both hold. */
  listed: number;
  shared: number;
  /** Where the sides prefer different tokens: the larger lead that one's favourite has over the other's. */
  lead: number | null;
}

export interface MeasuredPrompt extends AlignedPrompt {
  /** The aligned steps at which both sides hold numbers. */
  scored: StepMeasure[];
  /** Each side's first step with a NaN, before or after a fork. */
  nan: { golden: number | undefined; candidate: number | undefined };
}

export interface Measures {
  prompts: MeasuredPrompt[];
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
  const a = new Distribution(vocabulary);
  const b = new Distribution(vocabulary);
  const prompts = aligned.map((prompt): MeasuredPrompt => {
    const { golden, candidate, steps } = prompt;
    const [goldenNaN, candidateNaN] = [stepsWithNaN(golden), candidate ? stepsWithNaN(candidate) : []];
    const skipped = new Set([...goldenNaN, ...candidateNaN]);
    const scored: StepMeasure[] = [];
    for (let step = 0; candidate && step < steps; step++) {
      if (skipped.has(step)) continue;
      if (a.read(golden, step).size + b.read(candidate, step).size > 0) scored.push(measureStep(step, a, b));
    }
    return { ...prompt, scored, nan: { golden: goldenNaN[0], candidate: candidateNaN[0] } };
  });
  const perPrompt = (pick: (step: StepMeasure) => number) => prompts.map(({ scored }) => scored.map(pick));
  const systematic = (estimate: Estimate | null) => (estimate && estimate.steps >= fewestSteps ? estimate : null);
  const all = prompts.flatMap(({ scored }) => scored);
  return {
    prompts,
    steps: all.length,
    kl: meanOverPrompts(perPrompt(({ kl }) => kl)),
    error: typicalOverPrompts(perPrompt(({ error }) => error)),
    gain: systematic(typicalOverPrompts(perPrompt(({ gain }) => gain))),
    shift: systematic(typicalOverPrompts(perPrompt(({ shift }) => shift))),
    correlation: median(all.map(({ correlation }) => correlation)),
    spacing: median(all.map(({ spacing }) => spacing)) || 0,
  };
}

function measureStep(step: number, a: Distribution, b: Distribution): StepMeasure {
  const { kl, shift, weighted, weightedSlot } = divergence(a, b);
  const { error, gain, correlation, largest, largestSlot, shared } = logitError(a, b);
  const spacing = Math.max(logitSpacing(a), logitSpacing(b));
  const listed = Math.min(a.size, b.size);
  const lead = a.choice === b.choice ? null : Math.max(leadOver(a, b.choice), leadOver(b, a.choice));
  return {
    step,
    kl,
    error,
    gain,
    correlation,
    shift,
    largest,
    largestSlot,
    weighted,
    weightedSlot,
    spacing,
    listed,
    shared,
    lead,
  };
}

function leadOver(side: Distribution, rival: number): number {
  const favourite = side.logprobOf(side.choice);
  return favourite === null ? 0 : Math.max(0, favourite - side.atMost(rival));
}

/** Plus infinity, and a figure that float32 cannot hold, are as broken as NaN. */
function stepsWithNaN({ tokens, logprobs, top }: Generation): number[] {
  const steps: number[] = [];
  for (let step = 0; step < tokens.length; step++) {
    const listed = top?.[step]?.logprobs ?? [];
    let sound = logprobs[step]! < 1e39;
    for (let entry = 0; sound && entry < listed.length; entry++) sound = listed[entry]! < 1e39;
    if (!sound) steps.push(step);
  }
  return steps;
}
