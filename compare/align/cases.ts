import type { Generation } from "../../goldens/logprobs/generation.ts";
import type { Case, Run } from "../../goldens/run/run.ts";
import { GoldensError } from "../../harness/errors.ts";

export interface CasePair extends Case {
  /** Indices into each run's cases. */
  golden: number;
  candidate: number;
  /** Rows from here on were computed from different tokens. */
  end: number;
  crowd?: boolean;
  /** Equal among cases that are plain repeats of one another. */
  repeatKey?: string;
}

/** Pairs cases by prompt, preferring equal names among repeats. Dumps with no prompts pair in order. */
export function pairCases(golden: Run, candidate: Run): CasePair[] {
  const byPrompt = [golden, candidate].every(({ cases }) => cases.every(({ promptIds }) => promptIds));
  const keyOf = ({ promptIds }: Case, index: number) => (byPrompt ? promptIds!.join() : String(index));
  const goldenKeys = golden.cases.map(keyOf);
  const waiting = new Map<string, number[]>();
  for (const [index, key] of goldenKeys.entries()) waiting.set(key, [...(waiting.get(key) ?? []), index]);
  const [goldenTokens, candidateTokens] = [golden, candidate].map(
    ({ generations }) => new Map(generations.map((own) => [own.name, own])),
  );

  const pairs = candidate.cases.flatMap((own, index): CasePair[] => {
    const repeats = waiting.get(keyOf(own, index)) ?? [];
    const [match] = repeats.splice(
      Math.max(
        0,
        repeats.findIndex((at) => golden.cases[at]!.name === own.name),
      ),
      1,
    );
    if (match === undefined) return [];
    const { name, promptIds, promptLength } = golden.cases[match]!;
    const { crowd, group, warm } = golden.manifest?.cases[match] ?? {};
    const end = promptLength + forkStep(goldenTokens!.get(name), candidateTokens!.get(own.name));
    const repeatKey = crowd || group || warm ? undefined : goldenKeys[match];
    return [{ name, promptIds, promptLength, golden: match, candidate: index, end, crowd, repeatKey }];
  });
  if (pairs.length === 0 && candidate.cases.length > 0 && golden.cases.length > 0)
    throw new GoldensError(
      `${golden.location} and ${candidate.location} share no prompt. Make the candidate with \`goldens capture --replay ${golden.location}\`.`,
    );
  return pairs.sort((a, b) => a.golden - b.golden);
}

function forkStep(golden: Generation | undefined, candidate: Generation | undefined): number {
  const step = golden?.tokens.findIndex((token, at) => token !== (candidate?.tokens[at] ?? token)) ?? -1;
  return step < 0 ? Infinity : step;
}
