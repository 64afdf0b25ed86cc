import { serverFloor } from "../../../goldens/logprobs/generation.ts";
import { count } from "../../../harness/format.ts";
import { tokens as policy } from "../../judge/policy.ts";
import type { Side } from "../align.ts";
import type { Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { logprobsAt, type ShortList } from "../short-lists.ts";
import { fewerListed, rowsWhere } from "../steps.ts";
import { atSteps, gap, spotsWhere } from "./at-steps.ts";
import { figure } from "./sentence.ts";

const { fewestTokens, lost, mismatch: mismatchLimit } = policy;
const wrong = { kind: "lists", verdict: "fail" } as const;

export function shortListFindings(measures: Measures, short: ShortList[]): TokenFinding[] {
  const share = ({ listed, wanted }: ShortList) => `${listed} of ${count(wanted, "logprob")}`;
  const ours = short.filter(({ side }) => side === "golden");
  const spoilt = short.filter(({ side, why }) => side === "candidate" && why !== "absent");
  const absent = short.filter(({ side, why }) => side === "candidate" && why === "absent");
  return [
    ...atSteps(measures, spoilt, wrong, (steps, first) => {
      const how = first.why === "repeated" ? "repeats tokens" : "holds minus infinity where the golden's has logprobs";
      return `the candidate's top-k list ${how} at ${steps}, which leaves ${share(first)}`;
    }),
    ...atSteps(measures, absent, gap, (steps, first) => {
      const advice = `record as many, or compare with --top-k ${first.listed}`;
      return `the candidate lacks entries of the golden's top-k lists at ${steps}, where it has ${share(first)}: ${advice}`;
    }),
    ...atSteps(measures, ours, gap, (steps, first) => {
      return `the golden's own top-k list is broken at ${steps}, where it has ${share(first)}: record it again`;
    }),
  ];
}

/** Noise swaps tokens at the end of a list. A token that leaves it from higher up, or too many that do, is a fault. */
export function lostTokenFindings(measures: Measures): TokenFinding[] {
  const { scored } = measures;
  const isLong = (row: number) => fewerListed(scored, row) >= fewestTokens;
  let [seen, expected] = [0, 0];
  for (let row = 0; row < measures.steps; row++) {
    if (!isLong(row)) continue;
    seen += scored.lost[row]!;
    expected += scored.lostByNoise[row]!;
  }
  const areTooMany = seen > lost.multiple * expected + lost.chance;
  const spots = spotsWhere(measures, (row) =>
    areTooMany
      ? isLong(row) && scored.lost[row]! > lost.multiple * scored.lostByNoise[row]!
      : scored.shared[row]! >= fewestTokens &&
        scored.lostHeight[row]! > lost.height * scored.scatter[row]! + lost.leastHeight,
  );
  return atSteps(measures, spots, wrong, (steps, { row }) => {
    const why = areTooMany
      ? `${seen} are in one list only, where the noise of the others explains ${Math.round(expected)}`
      : `one lacks a token that the other has ${figure(scored.lostHeight[row]!)} nats above its end, while the rest agree within ${figure(scored.scatter[row]!)}`;
    return `the top-k lists hold other tokens at ${steps}: ${why}`;
  });
}

/** What is wrong with a step by itself, so also behind a fork: a probability above 1, or a list that is mostly -inf. */
export function impossibleFindings(measures: Measures): TokenFinding[] {
  const { prompts } = measures;
  const isGutted = ({ top }: Side, step: number) => {
    const list = logprobsAt(top, step);
    const finite = list.filter((logprob) => logprob > serverFloor);
    return list.length >= fewestTokens && finite.length < policy.gutted * list.length;
  };
  const stepsOf = (side: Side | undefined, from: number, applies: (side: Side, step: number) => boolean) =>
    side ? rowsWhere({ from, to: side.tokens.length }, (step) => applies(side, step)) : [];
  const kinds = [
    ["a logprob above 0", false, ({ logprobs }: Side, step: number) => logprobs[step]! > mismatchLimit],
    ["a top-k list that is mostly minus infinity", true, isGutted],
  ] as const;
  return kinds.flatMap(([what, onlyBehindForks, applies]) => {
    const spots = prompts.flatMap(({ candidate, steps }, prompt) =>
      stepsOf(candidate, onlyBehindForks ? steps : 0, applies).map((step) => ({ prompt, step })),
    );
    // Raw logits, and lists taken after a mask, look so in the golden too.
    if (spots.length === 0 || prompts.some(({ golden }) => stepsOf(golden, 0, applies).length > 0)) return [];
    return atSteps(measures, spots, wrong, (steps) => `the candidate has ${what} at ${steps}`);
  });
}

/** A step's emitted token has a logprob of its own and one in the list. Only one side's quirk can be a fault. */
export function mismatchFindings(measures: Measures): TokenFinding[] {
  const { goldenMismatch, candidateMismatch, goldenListed, candidateListed, prompt, step } = measures.scored;
  const sides = [
    ["candidate", "fail", candidateMismatch, goldenMismatch],
    ["golden", "inconclusive", goldenMismatch, candidateMismatch],
  ] as const;
  return sides.flatMap(([side, verdict, own, other]) => {
    // In a map by text, a token that shares the emitted one's text overwrites its entry.
    const mayCollide = (row: number) =>
      typeof measures.prompts[prompt[row]!]![side]!.tokens[step[row]!] === "string" &&
      goldenListed[row] !== candidateListed[row];
    const spots = spotsWhere(
      measures,
      (row) => own[row]! > mismatchLimit && other[row]! <= mismatchLimit && !mayCollide(row),
    );
    const what = `the ${side}'s own top-k list contradicts the logprob of the token that it emits`;
    return atSteps(measures, spots, { kind: "lists", verdict }, (steps) => `${what} at ${steps}`);
  });
}
