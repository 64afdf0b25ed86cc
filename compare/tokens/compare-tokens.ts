import type { Generation } from "../../goldens/logprobs/generation.ts";
import { alignTokens } from "./align.ts";
import { isIdentical } from "./checks/explicit.ts";
import { withLimits } from "./checks/systematic.ts";
import { judgeTokens, type TokenRules, worstVerdict } from "./judge.ts";
import { type Measures, measureTokens } from "./measure.ts";
import type { JudgedMeasure, TokenResult } from "./result.ts";
import { largestRows, rowsWhere } from "./steps.ts";
import { flipOf, largestDifferences, promptResults } from "./views.ts";

export interface CompareTokensOptions extends TokenRules {
  golden: Generation[];
  candidate: Generation[];
  /** Text by token id: for reports, and to join a run that has ids with one that has only text. */
  tokenText?: Record<number, string>;
}

/** Judges a candidate's tokens and logprobs against a golden's. Throws where the runs share no prompt. */
export function compareTokens({ golden, candidate, tokenText = {}, ...rules }: CompareTokensOptions): TokenResult {
  const measures = measureTokens(alignTokens(golden, candidate, tokenText));
  const judgement = judgeTokens(measures, rules);
  const { kl, error, gain, shift } = withLimits(measures, judgement.limits);
  const { scored } = measures;
  const flips = rowsWhere({ from: 0, to: measures.steps }, (row) => !Number.isNaN(scored.lead[row])).map((row) =>
    flipOf(scored.lead[row]!, judgement.nearTies[scored.prompt[row]!]!),
  );
  const real = flips.filter((flip) => flip === "real").length;
  const byDefault = !rules.exact && rules.tolerance === undefined;
  const verdict = worstVerdict(judgement.findings);
  return {
    verdict,
    findings: judgement.findings,
    stepsCompared: measures.steps,
    goldenSteps: measures.goldenSteps,
    comparedRanks: judgement.comparedRanks,
    identical: verdict === "pass" && isIdentical(measures),
    agreement: measures.steps > 0 ? 1 - flips.length / measures.steps : null,
    flips: { nearTie: flips.length - real, real },
    kl: kl && { ...kl, max: scored.kl[largestRows(scored.kl, 1)[0]!]! },
    error,
    gain: gain && { ...gain, value: Math.exp(gain.value), margin: Math.exp(gain.value) * gain.margin },
    shift,
    // The run's own gain can hide a fault in the other direction.
    smallestGainCaught:
      gain && byDefault && verdict !== "inconclusive"
        ? Math.expm1(gain.limit + gain.margin + Math.min(Math.abs(gain.value), gain.limit + gain.margin))
        : null,
    largestDifferences: largestDifferences(measures),
    firstNaN: firstNaN(measures),
    prompts: promptResults(measures, judgement),
    noise: {
      steps: measures.steps,
      error: error?.value ?? 0,
      kl: kl?.value ?? 0,
      gain: certainSize(gain),
      shift: certainSize(shift),
      faulty: judgement.faulty,
    },
  };
}

/** Sampling error is left out, since each later comparison allows for its own. */
function certainSize(measure: JudgedMeasure | null): number {
  return measure ? Math.max(0, Math.abs(measure.value) - measure.margin) : 0;
}

function firstNaN({ prompts }: Measures): TokenResult["firstNaN"] {
  for (const side of ["candidate", "golden"] as const) {
    const first = prompts.find(({ nan }) => nan[side] !== undefined);
    if (first) return { prompt: first.golden.name, step: first.nan[side]!, side };
  }
  return null;
}
