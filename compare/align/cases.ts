import type { Generation, TokenKey } from "../../goldens/logprobs/generation.ts";
import type { Case, Run } from "../../goldens/run/run.ts";
import type { CaseFacts } from "../../goldens/run-folder/manifest.ts";
import { GoldensError } from "../../harness/errors.ts";
import { pairPrompts } from "./pair-prompts.ts";

/** `group`, `rank` and `schedule` say how the candidate ran it, where both runs are captures. */
export interface CasePair extends Case, Pick<CaseFacts, "group" | "rank" | "schedule"> {
  /** Indices into each run's cases. */
  golden: number;
  candidate: number;
  /** Rows from here on were computed from different tokens. */
  end: number;
  /** How many rows it has, where the golden lists its tokens. */
  rows?: number;
  /** Set where an earlier pair has the same golden case: the candidate computed some of its rows twice. */
  again?: boolean;
  crowd?: boolean;
  /** Equal among cases that are plain repeats of one another. */
  repeatKey?: string;
  /** Per position, a number that is equal wherever all tokens so far are. Absent where no case shares a row. */
  contexts?: Int32Array;
}

/** Pairs cases by prompt, preferring equal names among repeats. Cases whose prompt is not known pair in order. */
export function pairCases(golden: Run, candidate: Run): CasePair[] {
  const byPrompt = [golden, candidate].every(({ cases }) => cases.some(({ promptIds }) => promptIds));
  const [ours, theirs] = [golden, candidate].map(({ cases }) =>
    cases.map(({ name, promptIds }, index) => ({
      index,
      name: promptIds ? name : "",
      prompt: (byPrompt && promptIds?.join()) || "unknown",
    })),
  );
  const [goldenTokens, candidateTokens] = [golden, candidate].map(
    ({ generations }) => new Map(generations.map((own) => [own.name, own])),
  );

  const pairs = pairPrompts(ours!, theirs!).flatMap((partner, match): CasePair[] => {
    if (!partner) return [];
    const [index, own] = [partner.index, candidate.cases[partner.index]!];
    const { name, promptIds, promptLength } = golden.cases[match]!;
    const { crowd, group, warm } = golden.manifest?.cases[match] ?? {};
    const end = promptLength + forkStep(goldenTokens!.get(name), candidateTokens!.get(own.name));
    const repeatKey = crowd || group || warm || !byPrompt || !promptIds ? undefined : partner.prompt;
    const steps = goldenTokens!.get(name)?.tokens.length;
    const rows = steps && promptLength + steps - 1;
    const ran = golden.manifest && candidate.manifest?.cases[index];
    const facts = { crowd, group: ran?.group, rank: ran?.rank, schedule: ran?.schedule };
    return [{ name, promptIds, promptLength, golden: match, candidate: index, end, rows, repeatKey, ...facts }];
  });
  if (pairs.length === 0 && candidate.cases.length > 0 && golden.cases.length > 0)
    throw new GoldensError(
      `${golden.location} and ${candidate.location} share no prompt. Make the candidate with \`goldens capture --replay ${golden.location}\`.`,
    );
  const contexts = numberContexts(
    pairs.map(({ name, promptIds }) => promptIds && [...promptIds, ...(goldenTokens!.get(name)?.tokens ?? [])]),
  );
  return pairs.map((pair, at) => ({ ...pair, contexts: contexts?.[at] }));
}

/** Repeats and shared prefixes hold the same rows with the same errors, which must not count as evidence twice. */
function numberContexts(sequences: (TokenKey[] | undefined)[]): Int32Array[] | undefined {
  if (!sequences.every((tokens) => tokens !== undefined)) return undefined;
  const order = sequences
    .map((tokens, at) => ({ tokens, at, text: tokens.join() }))
    .sort((a, b) => (a.text < b.text ? -1 : 1));
  const numbers: Int32Array[] = [];
  let [next, sharing] = [0, false];
  order.forEach(({ tokens, at }, rank) => {
    const before = order[rank - 1];
    const fork = tokens.findIndex((token, position) => token !== before?.tokens[position]);
    const shared = fork < 0 ? tokens.length : fork;
    numbers[at] = new Int32Array(tokens.length).map((_, position) =>
      position < shared ? numbers[before!.at]![position]! : next++,
    );
    sharing ||= shared > 0;
  });
  return sharing ? numbers : undefined;
}

function forkStep(golden: Generation | undefined, candidate: Generation | undefined): number {
  const step = golden?.tokens.findIndex((token, at) => token !== (candidate?.tokens[at] ?? token)) ?? -1;
  return step < 0 ? Infinity : step;
}
