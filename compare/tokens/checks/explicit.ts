import { count } from "../../../harness/format.ts";
import type { MeasuredPrompt, Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import type { Vocabulary } from "../vocabulary.ts";
import { against, figure, quoted } from "./sentence.ts";

export function isIdentical({ forkStep, scored }: MeasuredPrompt): boolean {
  return forkStep === null && scored.every(({ largest, lead }) => largest === 0 && lead === null);
}

export function exactFindings(measures: Measures, vocabulary: Vocabulary): TokenFinding[] {
  const differences = beyond(measures, vocabulary, "exact", { value: 0, source: "exact comparison" });
  const prompts = measures.prompts.flatMap((prompt, index) => (isIdentical(prompt) ? [] : index));
  if (prompts.length === 0) return [];
  if (differences[0]) return [{ ...differences[0], prompts }];
  const { golden, forkStep, scored } = measures.prompts[prompts[0]!]!;
  const step = scored.find(({ lead }) => lead !== null)?.step ?? forkStep;
  const message = `other tokens are chosen in ${count(prompts.length, "prompt")}, first at step ${step} of prompt ${quoted(golden.name)}`;
  const finding = { kind: "exact", verdict: "fail", message, value: prompts.length, prompts } as const;
  return [against({ value: 0, source: "exact comparison" }, finding)];
}

export function toleranceFindings(measures: Measures, vocabulary: Vocabulary, tolerance: number): TokenFinding[] {
  return beyond(measures, vocabulary, "tolerance", { value: tolerance, source: "the given tolerance" });
}

function beyond(
  { prompts }: Measures,
  vocabulary: Vocabulary,
  kind: "exact" | "tolerance",
  limit: { value: number; source: string },
): TokenFinding[] {
  const found = prompts.flatMap(({ scored }, index) =>
    scored.filter(({ largest }) => largest > limit.value).map((measure) => ({ index, measure })),
  );
  if (found.length === 0) return [];
  const { index, measure } = found.reduce((a, b) => (b.measure.largest > a.measure.largest ? b : a));
  const message = `logprobs differ at ${count(found.length, "step")}, by up to ${figure(measure.largest)} nats for ${quoted(vocabulary.textOf(measure.largestSlot))} at step ${measure.step} of prompt ${quoted(prompts[index]!.golden.name)}`;
  const blamed = [...new Set(found.map((step) => step.index))];
  return [against(limit, { kind, verdict: "fail", message, value: measure.largest, prompts: blamed })];
}
