import type { TokenWaiver, Waiver } from "../../harness/config/gate.ts";
import type { Comparison, Finding } from "../result.ts";
import { worstVerdict } from "../tokens/judge.ts";
import type { TokenFinding, TokenResult } from "../tokens/result.ts";
import { type Claim, claim, needless, refusal } from "./outcome.ts";
import { placeOf } from "./place.ts";

type Passes = Pick<Comparison, "tokens" | "production">;

/** Faults that a bound on KL says nothing about. */
const unwaivable: Partial<Record<TokenFinding["kind"], string>> = {
  nan: "NaN",
  sampler: "a wrong sampler",
  lists: "broken top-k lists",
  spelling: "other token ids",
  "step-shift": "logprobs that belong to another step",
  shift: "an offset in all logprobs",
};

/** Takes out of each token pass the failures that are waived. */
export function waiveTokens(passes: Passes, waivers: Waiver[]): { passes: Passes; claims: Claim[] } {
  const claims: Claim[] = [];
  const waive = (site: TokenWaiver["site"], result: TokenResult | undefined) => {
    if (result?.verdict !== "fail") return result;
    const own = waivers.filter((waiver) => waiver.site === site).map((waiver) => tryWaiver(waiver, result));
    const first = own.find(({ state }) => state === "applied");
    const isSpare = (one: Claim) => one.state === "applied" && one !== first;
    claims.push(...own.map((one) => (isSpare(one) ? needless(one.waiver, "other waivers cover the failure") : one)));
    if (first) return withoutFailures(result);
    const findings = result.findings.map((finding, at) =>
      at === 0 && own[0] ? { ...finding, message: `${finding.message}; ${own[0].why}` } : finding,
    );
    return { ...result, findings };
  };
  return {
    passes: { tokens: waive("logprobs", passes.tokens), production: waive("production", passes.production) },
    claims,
  };
}

function tryWaiver(waiver: Waiver, { findings, kl }: TokenResult): Claim {
  const failures = findings.filter(({ verdict }) => verdict === "fail");
  const fault = failures.map(({ kind }) => unwaivable[kind]).find(Boolean);
  if (fault || !kl) return refusal(waiver, fault ?? "steps that could not be scored");
  const place = placeOf(waiver);
  const waived = failures.map(({ message }): Finding => ({ verdict: "fail", place, message, patterns: [] }));
  return claim(waiver, kl.max, waived);
}

function withoutFailures(result: TokenResult): TokenResult {
  const findings = result.findings.filter(({ verdict }) => verdict !== "fail");
  const prompts = result.prompts.map((prompt, at) =>
    prompt.verdict === "fail"
      ? { ...prompt, verdict: worstVerdict(findings.filter(({ prompts }) => prompts?.includes(at) ?? true)) }
      : prompt,
  );
  return { ...result, verdict: worstVerdict(findings), findings, prompts };
}
