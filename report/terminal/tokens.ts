import { figure, quoted } from "../../compare/tokens/checks/sentence.ts";
import type { JudgedMeasure, PromptResult, TokenResult } from "../../compare/tokens/result.ts";
import { count, grouped, percent } from "../../harness/format.ts";

const mostPrompts = 20;

/** The findings, then what was covered; with `detail`, also each measure, the largest differences and the prompts. */
export function tokenLines(result: TokenResult, { detail }: { detail: boolean }): string[] {
  const lines = [...result.findings.map(({ message }) => message), ...summary(result)];
  if (detail && !result.identical) lines.push(...measures(result), ...differences(result, 5), ...prompts(result));
  else if (result.verdict === "fail") lines.push(...differences(result, 1));
  return lines;
}

export function summary(result: TokenResult): string[] {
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

function measures({ error, kl, gain, shift }: TokenResult): string[] {
  const row = (label: string, measure: JudgedMeasure | null, write = figure) =>
    measure
      ? `${label.padEnd(12)}${figure(measure.value)} ± ${figure(measure.margin)} (limit ${write(measure.limit)}, from ${measure.source})`
      : [];
  return [row("logit error", error), row("KL", kl), row("gain", gain, percent), row("shift", shift)].flat();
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

function prompts(result: TokenResult): string[] {
  const passes = (prompt: PromptResult) => Number(prompt.verdict === "pass");
  const lines = result.prompts
    .toSorted((a, b) => passes(a) - passes(b))
    .slice(0, mostPrompts)
    .map(promptLine);
  const rest = result.prompts.length - lines.length;
  return rest > 0 ? [...lines, `and ${count(rest, "more prompt")}`] : lines;
}

export function promptLine({
  name,
  verdict,
  stepsCompared,
  goldenSteps,
  candidateSteps,
  forkStep,
  meanKl,
  stream,
}: PromptResult): string {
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
