import { count } from "../../../harness/format.ts";
import type { MeasuredPrompt, Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { sum } from "../statistics.ts";
import { largestRows, rowsWhere, type ScoredSteps } from "../steps.ts";
import type { Vocabulary } from "../vocabulary.ts";
import { against, figure, quoted } from "./sentence.ts";

export function isIdentical(scored: ScoredSteps, { forkStep, from, to }: MeasuredPrompt): boolean {
  let row = from;
  while (row < to && !differs(scored, row)) row++;
  return forkStep === null && row === to;
}

/** Lists of one length must hold the same tokens. Of two lengths, the shorter may end in any of several tied ones. */
function differs({ largest, lead, shared, goldenListed, candidateListed }: ScoredSteps, row: number): boolean {
  const otherTokens = goldenListed[row] === candidateListed[row] && shared[row]! < goldenListed[row]!;
  return largest[row] !== 0 || !Number.isNaN(lead[row]) || otherTokens;
}

export function exactFindings(measures: Measures, vocabulary: Vocabulary): TokenFinding[] {
  const differences = beyond(measures, vocabulary, "exact", { value: 0, source: "exact comparison" });
  const prompts = measures.prompts.flatMap((prompt, index) => (isIdentical(measures.scored, prompt) ? [] : index));
  if (prompts.length === 0) return [];
  if (differences[0]) return [{ ...differences[0], prompts }];
  const first = measures.prompts[prompts[0]!]!;
  const step =
    measures.scored.step[rowsWhere(first, (row) => differs(measures.scored, row))[0] ?? -1] ?? first.forkStep;
  const message = `other tokens are chosen or listed in ${count(prompts.length, "prompt")}, first at step ${step} of prompt ${quoted(first.golden.name)}`;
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
