import { count } from "../../../harness/format.ts";
import type { Limits } from "../limits.ts";
import { fewestSteps, type MeasuredPrompt, type Measures, type StepMeasure } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { median } from "../statistics.ts";
import { against, figure, quoted } from "./sentence.ts";

/** One prompt scatters more than the mean of all. */
const promptMultiple = 2;
/** A flipped route moves one step. It takes a fault to move this many within a window. */
const stretch = { window: 8, wrong: 4, kl: 1 };
/** At this KL a token that the golden is sure of has under 2% in the candidate. */
const unrelatedKl = 4;
const stepsPerUnrelated = 1000;

/** Prompts, stretches and single steps that are grossly wrong, which a mean over the run would hide. */
export function localFindings({ prompts, steps }: Measures, limits: Limits): TokenFinding[] {
  const wrong = prompts.flatMap(
    (prompt, index) => wrongPrompt(prompt, index, limits) ?? wrongStretch(prompt, index, limits) ?? [],
  );
  const [first] = wrong;
  if (!first) return unrelatedSteps(prompts, steps);
  const others = wrong.length > 1 ? `; ${count(wrong.length - 1, "more prompt is", "more prompts are")} wrong too` : "";
  return [{ ...first, message: first.message + others, prompts: wrong.flatMap(({ prompts = [] }) => prompts) }];
}

function wrongPrompt({ golden, scored }: MeasuredPrompt, index: number, limits: Limits): TokenFinding | undefined {
  if (scored.length < fewestSteps) return undefined;
  for (const [name, label, limit] of [
    ["error", "logit error", limits.local],
    ["kl", "KL", limits.kl],
  ] as const) {
    const value = median(scored.map((step) => step[name]));
    if (value <= promptMultiple * limit.value) continue;
    const message = `prompt ${quoted(golden.name)} is wrong at most steps: its median ${label} is ${figure(value)} nats`;
    const doubled = { ...limit, value: promptMultiple * limit.value };
    return against(doubled, { kind: "prompt", verdict: "fail", message, value, prompts: [index] });
  }
  return undefined;
}

function wrongStretch({ golden, scored }: MeasuredPrompt, index: number, limits: Limits): TokenFinding | undefined {
  const limit = Math.max(1, promptMultiple * limits.local.value);
  const gross = scored.filter(({ kl, error }) => kl > stretch.kl || error > limit).map(({ step }) => step);
  const first = gross.findIndex((step, at) => (gross[at + stretch.wrong - 1] ?? Infinity) - step < stretch.window);
  if (first < 0) return undefined;
  let last = first;
  while ((gross[last + 1] ?? Infinity) - gross[last]! < stretch.window) last++;
  const value = last - first + 1;
  const message = `prompt ${quoted(golden.name)} is wrong from step ${gross[first]} to ${gross[last]}: ${value} steps have a KL above ${stretch.kl} or a logit error above ${figure(limit)} nats`;
  return against(
    { value: stretch.wrong - 1, source: `what flipped routes explain within ${stretch.window} steps` },
    { kind: "stretch", verdict: "fail", message, value, prompts: [index] },
  );
}

/** A free-running prompt that is wrong forks at once, so one step may be all the evidence there is. */
function unrelatedSteps(prompts: MeasuredPrompt[], steps: number): TokenFinding[] {
  const found = prompts.flatMap(({ scored }, index) => scored.filter(isUnrelated).map((step) => ({ index, ...step })));
  const [first] = found;
  if (!first) return [];
  const allowed = Math.floor(steps / stepsPerUnrelated);
  const message = `${count(found.length, "step predicts", "steps predict")} something else altogether, first step ${first.step} of prompt ${quoted(prompts[first.index]!.golden.name)} with a KL of ${figure(first.kl)}`;
  return [
    against(
      { value: allowed, source: `one flipped route of that size in ${count(stepsPerUnrelated, "step")}` },
      {
        kind: "unrelated",
        verdict: found.length > allowed ? "fail" : "pass",
        message,
        value: found.length,
        prompts: [...new Set(found.map(({ index }) => index))],
      },
    ),
  ];
}

/** Where neither side is sure of anything, KL stays moderate, but the lists have little in common. */
function isUnrelated({ kl, listed, shared }: StepMeasure): boolean {
  return kl > unrelatedKl || (kl > stretch.kl && listed >= 5 && shared <= listed / 4);
}
