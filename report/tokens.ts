import { figure, quoted } from "../compare/tokens/checks/sentence.ts";
import type { PromptResult, TokenResult } from "../compare/tokens/result.ts";
import { count, grouped, percent } from "../harness/format.ts";

const mostPrompts = 20;

/** The findings, then what was covered. */
export function tokenSentences(result: TokenResult): string[] {
  return [...result.findings.map(({ message }) => message), ...summary(result)];
}

/** Those, with the largest difference behind a failure. `detail` adds each measure, more differences and the prompts. */
export function tokenLines(result: TokenResult, { detail }: { detail: boolean }): string[] {
  const lines = tokenSentences(result);
  if (detail && !result.identical) lines.push(...measures(result), ...differences(result, 5), ...prompts(result));
  else if (result.verdict === "fail") lines.push(...differences(result, 1));
  return lines;
}

function summary(result: TokenResult): string[] {
  const { stepsCompared, goldenSteps, agreement, flips, kl, gain, smallestGainCaught } = result;
  const forks = result.prompts.filter(({ forkStep }) => forkStep !== null).length;
  const steps = `${grouped(stepsCompared)} of ${count(goldenSteps, "step")}`;
  const covered = `compared ${steps} in ${count(result.prompts.length, "prompt")}${forks > 0 ? ` (${forks} forked)` : ""}`;
  const logprobs = result.comparedRanks === undefined ? "logprobs" : `the top ${result.comparedRanks} logprobs`;
  if (result.identical) return [`${covered}; tokens and ${logprobs} are identical`];
  if (agreement === null || !kl) return [covered];
  const flipped = [
    ...(flips.nearTie > 0 ? [count(flips.nearTie, "near-tie flip")] : []),
    ...(flips.real > 0 ? [count(flips.real, "real flip")] : []),
  ];
  const isSampled = forks > flips.nearTie + flips.real || result.findings.some(({ kind }) => kind === "sampler");
  const tokens = isSampled ? "the likeliest tokens" : "tokens";
  // Rounded down, so that a flip never reads as 100%.
  const agree = `${Math.floor(agreement * 1000) / 10}% of ${tokens} agree${flipped.length > 0 ? ` (${flipped.join(", ")})` : ""}`;
  const caught = smallestGainCaught === null ? "" : `; a gain error of ${percent(smallestGainCaught)} would fail`;
  const scale = gain
    ? `logit gain ${gain.value.toFixed(3)}${result.verdict === "fail" ? "" : caught}`
    : "logit gain not measured";
  return [`${covered}; ${agree}`, `mean KL ${figure(kl.value)} (largest ${figure(kl.max)}); ${scale}`];
}

/** For each measure its name, value and limit, and where that limit comes from. */
export function measureRows({ error, kl, gain, shift }: TokenResult): string[][] {
  const named = Object.entries({ "logit error": error, "mean KL": kl, "logit gain": gain, "logprob shift": shift });
  return named.flatMap(([name, measure]) => {
    if (!measure) return [];
    const limit = measure === gain ? `±${percent(measure.limit)}` : figure(measure.limit);
    return [[name, `${figure(measure.value)} ± ${figure(measure.margin)}`, limit, measure.source]];
  });
}

function measures(result: TokenResult): string[] {
  return measureRows(result).map(([name, value, limit, source]) => `${name} ${value} (limit ${limit}, from ${source})`);
}

function differences({ largestDifferences }: TokenResult, amount: number): string[] {
  const logprob = (value: number | null) => (value === null ? "not listed" : figure(value));
  return largestDifferences
    .slice(0, amount)
    .map(
      ({ token, step, prompt, golden, candidate }) =>
        `${quoted(token)} at step ${step} of prompt ${quoted(prompt)}: golden ${logprob(golden)}, candidate ${logprob(candidate)}`,
    );
}

/** Failures first, then the prompts that differ most. */
export function byInterest(prompts: PromptResult[]): PromptResult[] {
  const rank = ({ verdict }: PromptResult) => ["fail", "inconclusive", "pass"].indexOf(verdict);
  return prompts.toSorted((a, b) => rank(a) - rank(b) || (b.meanKl ?? 0) - (a.meanKl ?? 0));
}

function prompts(result: TokenResult): string[] {
  const lines = byInterest(result.prompts).slice(0, mostPrompts).map(promptLine);
  const rest = result.prompts.length - lines.length;
  return rest > 0 ? [...lines, `and ${count(rest, "more prompt")}`] : lines;
}

export function promptLine(prompt: PromptResult): string {
  const { name, verdict, stepsCompared, goldenSteps, candidateSteps, forkStep, meanKl, stream } = prompt;
  const start = `${verdict} ${quoted(name)}:`;
  if (candidateSteps === null) return `${start} not in the candidate`;
  const parts = [`${stepsCompared} of ${count(goldenSteps, "step")}`];
  if (meanKl !== null) parts.push(`mean KL ${figure(meanKl)}`);
  if (forkStep !== null) {
    const view = stream?.steps[forkStep - stream.from];
    const tokens = view ? ` from ${quoted(view.golden ?? "")} to ${quoted(view.candidate ?? "")}` : "";
    parts.push(`forks at step ${forkStep}${tokens}${view?.flip === "near-tie" ? " on a near-tie" : ""}`);
  }
  return `${start} ${parts.join(", ")}`;
}
