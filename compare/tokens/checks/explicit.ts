import { count } from "../../../harness/format.ts";
import type { MeasuredPrompt, Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { sum } from "../statistics.ts";
import { flippedRows, largestRows, rowsWhere, type ScoredSteps } from "../steps.ts";
import type { Vocabulary } from "../vocabulary.ts";
import { against, figure, quoted } from "./sentence.ts";

export function isIdentical({ largest, lead }: ScoredSteps, { forkStep, from, to }: MeasuredPrompt): boolean {
  let row = from;
  while (row < to && largest[row] === 0 && Number.isNaN(lead[row])) row++;
  return forkStep === null && row === to;
}

export function exactFindings(measures: Measures, vocabulary: Vocabulary): TokenFinding[] {
  const differences = beyond(measures, vocabulary, "exact", { value: 0, source: "exact comparison" });
  const prompts = measures.prompts.flatMap((prompt, index) => (isIdentical(measures.scored, prompt) ? [] : index));
  if (prompts.length === 0) return [];
  if (differences[0]) return [{ ...differences[0], prompts }];
  const first = measures.prompts[prompts[0]!]!;
  const step = measures.scored.step[flippedRows(measures.scored, first)[0] ?? -1] ?? first.forkStep;
  const message = `other tokens are chosen in ${count(prompts.length, "prompt")}, first at step ${step} of prompt ${quoted(first.golden.name)}`;
  const finding = { kind: "exact", verdict: "fail", message, value: prompts.length, prompts } as const;
  return [against({ value: 0, source: "exact comparison" }, finding)];
}

export function toleranceFindings(measures: Measures, vocabulary: Vocabulary, tolerance: number): TokenFinding[] {
  return beyond(measures, vocabulary, "tolerance", { value: tolerance, source: "the given tolerance" });
}

function beyond(
  { prompts, scored }: Measures,
  vocabulary: Vocabulary,
  kind: "exact" | "tolerance",
  limit: { value: number; source: string },
): TokenFinding[] {
  const found = prompts.map((prompt) => rowsWhere(prompt, (row) => scored.largest[row]! > limit.value).length);
  const blamed = found.flatMap((steps, index) => (steps > 0 ? index : []));
  if (blamed.length === 0) return [];
  const row = largestRows(scored.largest, 1)[0]!;
  const [value, { golden }] = [scored.largest[row]!, prompts.find(({ to }) => row < to)!];
  const message = `logprobs differ at ${count(sum(found), "step")}, by up to ${figure(value)} nats for ${quoted(vocabulary.textOf(scored.largestSlot[row]!))} at step ${scored.step[row]} of prompt ${quoted(golden.name)}`;
  return [against(limit, { kind, verdict: "fail", message, value, prompts: blamed })];
}
