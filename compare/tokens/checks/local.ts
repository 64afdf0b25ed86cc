import { count } from "../../../harness/format.ts";
import { median } from "../../../harness/select.ts";
import { tokens as policy } from "../../judge/policy.ts";
import type { TokenLimits } from "../limits.ts";
import type { Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { rowsWhere } from "../steps.ts";
import { against, figure, quoted } from "./sentence.ts";
import { wildStepFindings } from "./wild-steps.ts";

const { promptMultiple, stretch } = policy;

/** Prompts, stretches and single steps that are grossly wrong, which a mean over the run would hide. */
export function localFindings(measures: Measures, limits: TokenLimits): TokenFinding[] {
  const wrong = measures.prompts.flatMap(
    (_, index) => wrongPrompt(measures, index, limits) ?? wrongStretch(measures, index, limits) ?? [],
  );
  const [first] = wrong;
  if (!first) return wildStepFindings(measures);
  const others = wrong.length > 1 ? `; ${count(wrong.length - 1, "more prompt is", "more prompts are")} wrong too` : "";
  return [{ ...first, message: first.message + others, prompts: wrong.flatMap(({ prompts = [] }) => prompts) }];
}

function wrongPrompt({ prompts, scored }: Measures, index: number, limits: TokenLimits): TokenFinding | undefined {
  const { golden, from, to } = prompts[index]!;
  if (to - from < policy.fewestSteps) return undefined;
  for (const [name, label, limit] of [
    ["error", "logit error", limits.local],
    ["kl", "KL", limits.kl],
  ] as const) {
    const value = median(scored[name].subarray(from, to));
    if (value <= promptMultiple * limit.value) continue;
    const message = `prompt ${quoted(golden.name)} is wrong at most steps: its median ${label} is ${figure(value)} nats`;
    const doubled = { ...limit, value: promptMultiple * limit.value };
    return against(doubled, { kind: "prompt", verdict: "fail", message, value, prompts: [index] });
  }
  return undefined;
}

function wrongStretch({ prompts, scored }: Measures, index: number, limits: TokenLimits): TokenFinding | undefined {
  const limit = Math.max(stretch.error, promptMultiple * limits.local.value);
  const prompt = prompts[index]!;
  const isGross = (row: number) => scored.kl[row]! > stretch.kl || scored.error[row]! > limit;
  const gross = rowsWhere(prompt, isGross).map((row) => scored.step[row]!);
  const first = gross.findIndex((step, at) => (gross[at + stretch.wrong - 1] ?? Infinity) - step < stretch.window);
  if (first < 0) return undefined;
  let last = first;
  while ((gross[last + 1] ?? Infinity) - gross[last]! < stretch.window) last++;
  const value = last - first + 1;
  const message = `prompt ${quoted(prompt.golden.name)} is wrong from step ${gross[first]} to ${gross[last]}: ${value} steps have a KL above ${stretch.kl} or a logit error above ${figure(limit)} nats`;
  return against(
    { value: stretch.wrong - 1, source: `what flipped routes explain within ${stretch.window} steps` },
    { kind: "stretch", verdict: "fail", message, value, prompts: [index] },
  );
}
