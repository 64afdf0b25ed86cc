import { serverFloor } from "../../../goldens/logprobs/generation.ts";
import { count } from "../../../harness/format.ts";
import { tokens as policy } from "../../judge/policy.ts";
import type { Side } from "../align.ts";
import type { TokenLimits } from "../limits.ts";
import type { MeasuredPrompt, Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { sum } from "../statistics.ts";
import { rowsWhere } from "../steps.ts";
import { atSteps } from "./at-steps.ts";
import { figure, quoted } from "./sentence.ts";

function about(
  { prompts }: Measures,
  applies: (prompt: MeasuredPrompt) => boolean,
  finding: Pick<TokenFinding, "kind" | "verdict">,
  say: (amount: string, name: string, first: MeasuredPrompt) => string,
): TokenFinding[] {
  const indices = rowsWhere({ from: 0, to: prompts.length }, (index) => applies(prompts[index]!));
  const first = prompts[indices[0] ?? -1];
  if (!first) return [];
  const message = say(`${indices.length} of ${count(prompts.length, "prompt")}`, quoted(first.golden.name), first);
  return [{ ...finding, message, value: indices.length, prompts: indices }];
}

export function nanFindings(measures: Measures): TokenFinding[] {
  return [
    ...about(
      measures,
      ({ nan }) => nan.candidate !== undefined,
      { kind: "nan", verdict: "fail" },
      (amount, name, { nan }) =>
        `the candidate has NaN logprobs in ${amount}, first at step ${nan.candidate} of prompt ${name}`,
    ),
    ...about(
      measures,
      ({ nan }) => nan.golden !== undefined,
      { kind: "nan", verdict: "inconclusive" },
      (amount, name, { nan }) =>
        `the golden itself has NaN logprobs in ${amount}, first at step ${nan.golden} of prompt ${name}`,
    ),
  ];
}

export function coverageFindings(measures: Measures, extraPrompts: number): TokenFinding[] {
  const gap = { kind: "coverage", verdict: "inconclusive" } as const;
  const findings = [
    ...about(
      measures,
      ({ candidate }) => !candidate,
      gap,
      (amount, name) => `the candidate lacks ${amount}, first ${name}`,
    ),
    ...about(
      measures,
      ({ golden, candidate, forkStep, steps }) => !!candidate && forkStep === null && steps < golden.tokens.length,
      gap,
      (amount, name, { golden, steps }) =>
        `the candidate stops early in ${amount}, first in ${name} after ${steps} of ${count(golden.tokens.length, "step")}`,
    ),
    ...about(
      measures,
      hasOtherText,
      gap,
      (amount, name) =>
        `the tokens agree and the responses' text does not in ${amount}, first in ${name}: look at the detokenizer and the parsers, or compare with --ignore text`,
    ),
  ];
  const { prompts, steps } = measures;
  const goldenSteps = sum(prompts.map(({ golden }) => golden.tokens.length));
  const blank = prompts.flatMap((own, prompt) => own.blank.map((step) => ({ prompt, step })));
  if (steps === 0) findings.push({ ...gap, message: "no step holds logprobs that can be compared", value: 0 });
  else if (blank.length > 0)
    findings.push(
      ...atSteps(measures, blank, gap, (amount, place) => `neither run has a logprob at ${amount}, first at ${place}`),
    );
  else if (steps < Math.min(policy.fewestSteps, goldenSteps) && prompts.some(({ forkStep }) => forkStep !== null)) {
    const message = `only ${steps} of ${count(goldenSteps, "step")} can be compared before the tokens fork, and ${policy.fewestSteps} are needed: add prompts, or replay with forced tokens`;
    findings.push({ ...gap, message, value: steps, limit: policy.fewestSteps });
  } else if (prompts.every(({ golden }) => isAllZero(golden))) {
    findings.push({ ...gap, message: "every logprob of the golden is 0, so it says nothing about the logits" });
  }
  if (extraPrompts > 0) {
    const message = `the golden lacks ${count(extraPrompts, "prompt")} of the candidate`;
    findings.push({ kind: "coverage", verdict: "pass", message, value: extraPrompts });
  }
  const longer = prompts.filter(
    ({ golden, candidate, forkStep }) => forkStep === null && golden.tokens.length < (candidate?.tokens.length ?? 0),
  ).length;
  if (longer > 0) {
    const message = `the golden lacks the candidate's last steps in ${count(longer, "prompt")}`;
    findings.push({ kind: "coverage", verdict: "pass", message, value: longer });
  }
  return findings;
}

function hasOtherText({ golden, candidate, forkStep }: MeasuredPrompt): boolean {
  if (!candidate || forkStep !== null || golden.tokens.length !== candidate.tokens.length) return false;
  const [ours, theirs] = [golden, candidate].map(({ served, text }) => (served ? text?.trim() : undefined));
  return ours !== undefined && theirs !== undefined && ours !== theirs;
}

/** Besides zeros, logprobs taken after greedy sampling hold only the floor. */
function isAllZero({ logprobs, top }: Side): boolean {
  const empty = (values: ArrayLike<number>) => Array.from(values).every((value) => value === 0 || value <= serverFloor);
  return (
    empty(logprobs) && (top?.starts.every((start, step) => empty(top.logprobs.subarray(start, top.ends[step]))) ?? true)
  );
}

export function controlFindings({ rejected }: TokenLimits): TokenFinding[] {
  return rejected.map(({ index, name, value, limit }) => {
    const figures = name ? ` (${name === "kl" ? "KL" : "logit error"} ${figure(value)}, limit ${figure(limit)})` : "";
    const message = `control ${index + 1} is further from the golden than the formats explain${figures}, so it is not used: suspect the golden's engine`;
    return { kind: "control", verdict: "pass", message, ...(name && { value, limit }) };
  });
}
