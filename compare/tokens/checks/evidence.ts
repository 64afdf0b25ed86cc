import { serverFloor } from "../../../goldens/logprobs/generation.ts";
import { count } from "../../../harness/format.ts";
import { tokens as policy } from "../../judge/policy.ts";
import type { Side } from "../align.ts";
import type { TokenLimits } from "../limits.ts";
import type { MeasuredPrompt, Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { logprobsAt } from "../short-lists.ts";
import { atSteps, gap } from "./at-steps.ts";
import { figure, quoted } from "./sentence.ts";

/** One finding for all of these prompts, or none. `say` gets how many they are, and the first. */
function inPrompts(
  { prompts }: Measures,
  applies: (prompt: MeasuredPrompt) => boolean,
  finding: Pick<TokenFinding, "kind" | "verdict">,
  say: (amount: string, name: string, first: MeasuredPrompt) => string,
): TokenFinding[] {
  const indices = [...prompts.keys()].filter((index) => applies(prompts[index]!));
  const first = prompts[indices[0] ?? -1];
  if (!first) return [];
  const message = say(`${indices.length} of ${count(prompts.length, "prompt")}`, quoted(first.golden.name), first);
  return [{ ...finding, message, value: indices.length, prompts: indices }];
}

export function nanFindings(measures: Measures): TokenFinding[] {
  return (["candidate", "golden"] as const).flatMap((side) => {
    const [who, verdict] = side === "golden" ? (["golden itself", "inconclusive"] as const) : ([side, "fail"] as const);
    const say = (amount: string, name: string, { nan }: MeasuredPrompt) =>
      `the ${who} has NaN logprobs in ${amount}, first at step ${nan[side]} of prompt ${name}`;
    return inPrompts(measures, ({ nan }) => nan[side] !== undefined, { kind: "nan", verdict }, say);
  });
}

const isLacking = ({ candidate }: MeasuredPrompt) => !candidate;
const stopsEarly = ({ golden, candidate, forkStep, steps }: MeasuredPrompt) =>
  !!candidate && forkStep === null && steps < golden.tokens.length;

export function coverageFindings(measures: Measures): TokenFinding[] {
  const { prompts, steps, goldenSteps, extraPrompts } = measures;
  const findings = [
    ...inPrompts(measures, isLacking, gap, (amount, name) => `the candidate lacks ${amount}, first ${name}`),
    ...inPrompts(measures, stopsEarly, gap, (amount, name, { golden, steps }) => {
      return `the candidate stops early in ${amount}, first in ${name} after ${steps} of ${count(golden.tokens.length, "step")}`;
    }),
    ...inPrompts(measures, hasOtherText, gap, (amount, name) => {
      const advice = "look at the detokenizer and the parsers, or compare with --ignore text";
      return `the tokens agree and the responses' text does not in ${amount}, first in ${name}: ${advice}`;
    }),
  ];
  const blank = prompts.flatMap((own, prompt) => own.blank.map((step) => ({ prompt, step })));
  if (steps === 0) findings.push({ ...gap, message: "no step holds logprobs that can be compared", value: 0 });
  else if (blank.length > 0)
    findings.push(...atSteps(measures, blank, gap, (at) => `neither run has a logprob at ${at}`));
  else if (steps < Math.min(policy.fewestSteps, goldenSteps) && prompts.some(({ forkStep }) => forkStep !== null)) {
    const message = `only ${steps} of ${count(goldenSteps, "step")} can be compared before the tokens fork, and ${policy.fewestSteps} are needed: add prompts, or replay with forced tokens`;
    findings.push({ ...gap, message, value: steps, limit: policy.fewestSteps });
  } else if (prompts.every(({ golden }) => isAllZero(golden))) {
    findings.push({ ...gap, message: "every logprob of the golden is 0, so it says nothing about the logits" });
  }
  const longer = prompts.filter(
    ({ golden, candidate, forkStep }) => forkStep === null && golden.tokens.length < (candidate?.tokens.length ?? 0),
  ).length;
  for (const [value, message] of [
    [extraPrompts, `the golden lacks ${count(extraPrompts, "prompt")} of the candidate`],
    [longer, `the golden lacks the candidate's last steps in ${count(longer, "prompt")}`],
  ] as const)
    if (value > 0) findings.push({ kind: "coverage", verdict: "pass", message, value });
  return findings;
}

function hasOtherText({ golden, candidate, forkStep }: MeasuredPrompt): boolean {
  if (!candidate || forkStep !== null || golden.tokens.length !== candidate.tokens.length) return false;
  const [ours, theirs] = [golden, candidate].map(({ served, text }) => (served ? text?.trim() : undefined));
  return ours !== undefined && theirs !== undefined && ours !== theirs;
}

/** Besides zeros, logprobs taken after greedy sampling hold only the floor. */
function isAllZero({ logprobs, top }: Side): boolean {
  const isEmpty = (logprob: number) => logprob === 0 || logprob <= serverFloor;
  return Array.from(logprobs).every((logprob, step) => isEmpty(logprob) && logprobsAt(top, step).every(isEmpty));
}

export function controlFindings({ rejected }: TokenLimits): TokenFinding[] {
  return rejected.map(({ index, name, value, limit }) => {
    const figures = name ? ` (${name === "kl" ? "KL" : "logit error"} ${figure(value)}, limit ${figure(limit)})` : "";
    const message = `control ${index + 1} is further from the golden than the formats explain${figures}, so it is not used: suspect the golden's engine`;
    return { kind: "control", verdict: "pass", message, ...(name && { value, limit }) };
  });
}
