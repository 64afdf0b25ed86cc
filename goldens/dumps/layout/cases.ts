import type { Generation } from "../../logprobs/generation.ts";
import type { Segment } from "../../run/call-layout.ts";
import type { Case } from "../../run/run.ts";

export const promptName = (index: number) => `prompt-${index}`;

/** Where each tracked prompt's prefill ends: after its last run of several rows. */
function prefillLengths(calls: Segment[][]): number[] {
  const lengths: number[] = [];
  for (const { prompt, positions } of calls.flat())
    if (positions.length > 1) lengths[prompt] = positions.at(-1)! + 1;
    else lengths[prompt] ??= Math.max(1, positions[0]!);
  return lengths;
}

/**
 * The run's cases, and the case of each tracked prompt. The listed prompts come first, so that case and generation
 * share an index. Others, such as a warm-up, follow.
 */
export function matchCases(calls: Segment[][], listed: Generation[]): { cases: Case[]; caseOf: number[] } {
  const lengths = prefillLengths(calls);
  const cases: Case[] = listed.map(({ name, promptIds }, index) => ({
    name,
    promptIds,
    promptLength: promptIds?.length ?? lengths[index] ?? 0,
  }));
  const free = new Set(cases.keys());
  // Where the listed prompts came last and in their order, each has its own place, whichever lengths are alike.
  const first = lengths.length - cases.length;
  const isInTurn =
    first >= 0 && cases.every(({ promptLength }, at) => [0, 1].includes(promptLength - lengths[first + at]!));
  const claim = (test: (length: number) => boolean) => {
    for (const index of free) if (test(cases[index]!.promptLength) && free.delete(index)) return index;
    return undefined;
  };
  // A last chunk of one token looks like a decode step.
  const matched = lengths
    .map((length, prompt) =>
      isInTurn ? (free.delete(prompt - first) ? prompt - first : undefined) : claim((listed) => listed === length),
    )
    .map((index, prompt) => index ?? claim((listed) => listed === lengths[prompt]! + 1));
  const inOrder = free.size >= matched.filter((index) => index === undefined).length;
  const caseOf = matched.map((index, prompt) => {
    const name = listed.length > 0 ? `unlisted-${cases.length - listed.length}` : promptName(prompt);
    return index ?? claim(() => inOrder) ?? cases.push({ name, promptLength: lengths[prompt]! }) - 1;
  });
  return { cases, caseOf };
}
