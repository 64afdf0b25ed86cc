import { serverFloor } from "../../../goldens/logprobs/generation.ts";
import { count } from "../../../harness/format.ts";
import { tokens as policy } from "../../judge/policy.ts";
import type { Side } from "../align.ts";
import type { MeasuredPrompt, Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import type { ShortList } from "../short-lists.ts";
import { fewerListed, rowsWhere } from "../steps.ts";
import { atSteps } from "./at-steps.ts";
import { figure } from "./sentence.ts";

const { fewestTokens, lost, mismatch: mismatchLimit } = policy;

export function shortListFindings(measures: Measures, short: ShortList[]): TokenFinding[] {
  const those = (side: ShortList["side"], ...whys: ShortList["why"][]) =>
    short.filter((list) => list.side === side && whys.includes(list.why));
  const share = ({ listed, wanted }: ShortList) => `${listed} of ${count(wanted, "logprob")}`;
  const wrong = { kind: "lists", verdict: "fail" } as const;
  const gap = { kind: "coverage", verdict: "inconclusive" } as const;
  return [
    ...atSteps(
      measures,
      those("candidate", "impossible", "repeated"),
      wrong,
      (amount, place, first) =>
        `the candidate's top-k list ${first.why === "repeated" ? "repeats tokens" : "holds minus infinity where the golden's has logprobs"} at ${amount}, first at ${place}, which leaves ${share(first)}`,
    ),
    ...atSteps(
      measures,
      those("candidate", "absent"),
      gap,
      (amount, place, first) =>
        `the candidate lacks entries of the golden's top-k lists at ${amount}, first at ${place}, where it has ${share(first)}: record as many, or compare with --top-k ${first.listed}`,
    ),
    ...atSteps(
      measures,
      those("golden", "impossible", "repeated", "absent"),
      gap,
      (amount, place, first) =>
        `the golden's own top-k list is broken at ${amount}, first at ${place}, where it has ${share(first)}: record it again`,
    ),
  ];
}

function spotsWhere({ prompts, scored }: Measures, applies: (row: number, prompt: MeasuredPrompt) => boolean) {
  return prompts.flatMap((own, prompt) =>
    rowsWhere(own, (row) => applies(row, own)).map((row) => ({ prompt, row, step: scored.step[row]! })),
  );
}

/** Noise swaps tokens at the end of a list. A token that leaves it from higher up, or too many that do, is a fault. */
export function lostTokenFindings(measures: Measures): TokenFinding[] {
  const { scored } = measures;
  const [finding, isLong] = [
    { kind: "lists", verdict: "fail" } as const,
    (row: number) => fewerListed(scored, row) >= fewestTokens,
  ];
  let [seen, expected] = [0, 0];
  for (let row = 0; row < measures.steps; row++) {
    if (!isLong(row)) continue;
    seen += scored.lost[row]!;
    expected += scored.lostByNoise[row]!;
  }
  if (seen > lost.multiple * expected + lost.chance)
    return atSteps(
      measures,
      spotsWhere(measures, (row) => isLong(row) && scored.lost[row]! > lost.multiple * scored.lostByNoise[row]!),
      finding,
      (amount, place) =>
        `the top-k lists hold other tokens at ${amount}, first at ${place}: ${seen} are in one list only, where the noise of the others explains ${Math.round(expected)}`,
    );
  const isTooHigh = (row: number) =>
    scored.shared[row]! >= fewestTokens &&
    scored.lostHeight[row]! > lost.height * scored.scatter[row]! + lost.leastHeight;
  return atSteps(
    measures,
    spotsWhere(measures, isTooHigh),
    finding,
    (amount, place, { row }) =>
      `the top-k lists hold other tokens at ${amount}, first at ${place}: one lacks a token that the other has ${figure(scored.lostHeight[row]!)} nats above its end, while the rest agree within ${figure(scored.scatter[row]!)}`,
  );
}

/** What is wrong with a step by itself, so also behind a fork: a probability above 1, or a list that is mostly -inf. */
export function impossibleFindings(measures: Measures): TokenFinding[] {
  const { prompts } = measures;
  const isAboveOne = (logprob: number) => logprob > mismatchLimit;
  const isGutted = ({ top }: Side, step: number) => {
    const list = top?.logprobs.subarray(top.starts[step], top.ends[step]) ?? [];
    return (
      list.length >= fewestTokens &&
      list.filter((logprob) => logprob > serverFloor).length < policy.gutted * list.length
    );
  };
  const stepsOf = (side: Side | undefined, from: number, applies: (side: Side, step: number) => boolean) =>
    side ? rowsWhere({ from, to: side.tokens.length }, (step) => applies(side, step)) : [];
  const kinds = [
    ["a logprob above 0", false, ({ logprobs }: Side, step: number) => isAboveOne(logprobs[step]!)],
    ["a top-k list that is mostly minus infinity", true, isGutted],
  ] as const;
  return kinds.flatMap(([what, onlyBehindForks, applies]) => {
    const spots = prompts.flatMap(({ candidate, steps }, prompt) =>
      stepsOf(candidate, onlyBehindForks ? steps : 0, applies).map((step) => ({ prompt, step })),
    );
    // Raw logits, and lists taken after a mask, look so in the golden too.
    if (spots.length === 0 || prompts.some(({ golden }) => stepsOf(golden, 0, applies).length > 0)) return [];
    const say = (amount: string, place: string) => `the candidate has ${what} at ${amount}, first at ${place}`;
    return atSteps(measures, spots, { kind: "lists", verdict: "fail" }, say);
  });
}

/** A step's emitted token has a logprob of its own and one in the list. Only one side's quirk can be a fault. */
export function mismatchFindings(measures: Measures): TokenFinding[] {
  const { goldenMismatch, candidateMismatch, goldenListed, candidateListed, step } = measures.scored;
  const sides = [
    ["candidate", "fail", candidateMismatch, goldenMismatch],
    ["golden", "inconclusive", goldenMismatch, candidateMismatch],
  ] as const;
  return sides.flatMap(([side, verdict, own, other]) => {
    // In a map by text, a token that shares the emitted one's text overwrites its entry.
    const mayCollide = (row: number, prompt: MeasuredPrompt) =>
      typeof prompt[side]!.tokens[step[row]!] === "string" && goldenListed[row] !== candidateListed[row];
    return atSteps(
      measures,
      spotsWhere(
        measures,
        (row, prompt) => own[row]! > mismatchLimit && other[row]! <= mismatchLimit && !mayCollide(row, prompt),
      ),
      { kind: "lists", verdict },
      (amount, place) =>
        `the ${side}'s own top-k list contradicts the logprob of the token that it emits at ${amount}, first at ${place}`,
    );
  });
}
