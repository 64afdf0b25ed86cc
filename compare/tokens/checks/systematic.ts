import { percent } from "../../../harness/format.ts";
import { tokens as policy } from "../../judge/policy.ts";
import type { Limit } from "../../result.ts";
import type { TokenLimits } from "../limits.ts";
import type { Measures } from "../measure.ts";
import type { JudgedMeasure, TokenFinding } from "../result.ts";
import type { Estimate } from "../statistics.ts";
import { against, figure } from "./sentence.ts";

/** Sets each measure of the whole run beside its limit. A gain is still a logarithm here. */
export function withLimits(measures: Measures, limits: TokenLimits) {
  const { error, kl, gain, shift, correlation } = measures;
  const beside = ({ value, margin }: Estimate, limit: Limit, bias = 0): JudgedMeasure => ({
    value,
    margin,
    limit: limit.value + bias,
    source: limit.source,
  });
  return {
    error: error && beside(error, limits.error),
    kl: kl && beside(kl, limits.kl),
    // Noise on one side alone widens that side's logits by 1 / correlation. Unrelated logits have no gain.
    gain: gain && correlation > policy.related ? beside(gain, limits.gain, -Math.log(correlation)) : null,
    // Greedy decoding picks the tokens that noise favoured on the golden's side, so they fall a little on the other.
    shift: shift && beside(shift, limits.shift, shift.scatter / 2),
  };
}

/** The one measure of the whole run that best explains its difference, if any is beyond its limit. */
export function systematicFindings(measures: Measures, limits: TokenLimits): TokenFinding[] {
  const { gain, shift, error, kl } = withLimits(measures, limits);
  const findings: TokenFinding[] = [];
  const add = (finding: Parameters<typeof against>[1], { limit, source }: JudgedMeasure, write = figure) =>
    findings.push(against({ value: limit, source }, finding, write));
  const beyond = ({ value, margin, limit }: JudgedMeasure) => Math.abs(value) - margin > limit;
  const interval = ({ value, margin }: JudgedMeasure) => `${figure(value)} ± ${figure(margin)}`;

  if (gain && beyond(gain)) {
    const value = Math.exp(gain.value);
    const message = `the logits are ${value.toFixed(3)} ± ${(value * gain.margin).toFixed(3)} times the golden's`;
    add({ kind: "gain", verdict: "fail", message, value }, gain, percent);
  }
  const size = (kind: "error" | "kl", measure: JudgedMeasure | null, statement: string) => {
    if (!measure || measure.value <= measure.limit) return;
    const sure = beyond(measure) && measures.steps >= policy.fewestSteps;
    const message = `${statement} ${interval(measure)} nats${sure ? "" : ", which more prompts would settle"}`;
    add({ kind, verdict: sure ? "fail" : "inconclusive", message, value: measure.value }, measure);
  };
  size("error", error, "a typical step's logits are off by");
  if (shift && beyond(shift)) {
    const message = `the logprobs are shifted by ${interval(shift)} nats`;
    add({ kind: "shift", verdict: "fail", message, value: shift.value }, shift);
  }
  size("kl", kl, "the mean KL per step is");
  if (error && limits.likeControls && error.value > limits.likeControls.value) {
    const message = `a typical step's logits are off by ${interval(error)} nats, which is healthy only if the candidate computes in a coarser format than the controls`;
    findings.push(
      against(limits.likeControls, { kind: "error", verdict: "inconclusive", message, value: error.value }),
    );
  }
  const best = findings.find(({ verdict }) => verdict === "fail") ?? findings[0];
  return best ? [best] : [];
}
