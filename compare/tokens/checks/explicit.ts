import { count } from "../../../harness/format.ts";
import type { Limit } from "../../result.ts";
import type { Measures } from "../measure.ts";
import { logitError } from "../measure-step.ts";
import type { TokenFinding } from "../result.ts";
import { largestRows, type ScoredSteps } from "../steps.ts";
import { placeOf, promptsOf, spotAt, spotsWhere } from "./at-steps.ts";
import { against, figure, quoted } from "./sentence.ts";

export function isIdentical({ prompts, scored, steps }: Measures): boolean {
  for (let row = 0; row < steps; row++) if (differs(scored, row)) return false;
  return prompts.every(({ forkStep }) => forkStep === null);
}

/** Lists of one length must hold the same tokens. Of two lengths, the shorter may end in any of several tied ones. */
function differs({ largest, lead, shared, goldenListed, candidateListed }: ScoredSteps, row: number): boolean {
  const otherTokens = goldenListed[row] === candidateListed[row] && shared[row]! < goldenListed[row]!;
  return largest[row] !== 0 || !Number.isNaN(lead[row]) || otherTokens;
}

export function exactFindings(measures: Measures): TokenFinding[] {
  const limit = { value: 0, source: "exact comparison" };
  const forks = measures.prompts.flatMap(({ forkStep: step }, prompt) => (step === null ? [] : { prompt, step }));
  const unequal = spotsWhere(measures, (row) => differs(measures.scored, row));
  const spots = [...unequal, ...forks].sort((a, b) => a.prompt - b.prompt);
  if (!spots[0]) return [];
  const [prompts, [difference]] = [promptsOf(spots), beyondFindings(measures, "exact", limit)];
  if (difference) return [{ ...difference, prompts }];
  const message = `other tokens are chosen or listed in ${count(prompts.length, "prompt")}, first at ${placeOf(measures, spots[0])}`;
  return [against(limit, { kind: "exact", verdict: "fail", message, value: prompts.length, prompts })];
}

export function beyondFindings(measures: Measures, kind: "exact" | "tolerance", limit: Limit): TokenFinding[] {
  const { prompts, scored, joined } = measures;
  const spots = spotsWhere(measures, (row) => scored.largest[row]! > limit.value);
  if (spots.length === 0) return [];
  const worst = spotAt(measures, largestRows(scored.largest, 1)[0]!);
  const { golden, candidate } = prompts[worst.prompt]!;
  const { largest: value, largestAt } = logitError(joined.read(golden, candidate!, worst.step));
  const message = `logprobs differ at ${count(spots.length, "step")}, by up to ${figure(value)} nats for ${quoted(joined.pairAt(largestAt).token)} at ${placeOf(measures, worst)}`;
  return [against(limit, { kind, verdict: "fail", message, value, prompts: promptsOf(spots) })];
}
