import type { TokenNoise } from "../../goldens/logprobs/noise.ts";
import type { Precision } from "../../goldens/run-folder/manifest.ts";
import { median } from "../../harness/select.ts";
import { tokens as policy } from "../judge/policy.ts";
import { controlFindings, coverageFindings, nanFindings } from "./checks/evidence.ts";
import { beyondFindings, exactFindings } from "./checks/explicit.ts";
import { impossibleFindings, lostTokenFindings, mismatchFindings, shortListFindings } from "./checks/lists.ts";
import { localFindings } from "./checks/local.ts";
import { forkFindings, samplerFindings } from "./checks/sampler.ts";
import { spellingFindings } from "./checks/spelling.ts";
import { stepShiftFindings } from "./checks/step-shift.ts";
import { systematicFindings } from "./checks/systematic.ts";
import { type TokenLimits, tokenLimits } from "./limits.ts";
import type { Measures } from "./measure.ts";
import type { TokenFinding, TokenVerdict } from "./result.ts";
import { listLengths } from "./short-lists.ts";

export interface TokenRules {
  /** The `noise` of healthy replays of the same golden. */
  controls?: TokenNoise[];
  /** The coarsest format that either side computes in. */
  format?: Precision;
  exact?: boolean;
  /** The largest logprob difference allowed, in nats. It replaces the default limits. */
  tolerance?: number;
  /** How many entries of the golden's lists the candidate must have. By default all. */
  topK?: number;
}

export type Judgement = ReturnType<typeof judgeTokens>;

const severity: TokenVerdict[] = ["fail", "inconclusive", "pass"];

export function worstVerdict(findings: TokenFinding[]): TokenVerdict {
  return severity.find((verdict) => findings.some((finding) => finding.verdict === verdict)) ?? "pass";
}

export function judgeTokens(measures: Measures, { controls = [], format, exact, tolerance, topK }: TokenRules) {
  function findingsUnder(limits: TokenLimits): TokenFinding[] {
    const shifted = stepShiftFindings(measures, limits);
    if (shifted.length > 0) return shifted;
    const whole = systematicFindings(measures, limits);
    const local = localFindings(measures, limits);
    const blamesFew = ({ verdict, prompts = [] }: TokenFinding) =>
      verdict === "fail" && 2 * prompts.length <= measures.prompts.length;
    if (worstVerdict(whole) === "fail") return [...whole, ...local.filter(blamesFew)];
    // A fault in one place also raises the run's mean, without making it certain.
    return worstVerdict(local) === "fail" ? local : [...whole, ...local, ...lostTokenFindings(measures)];
  }

  const limits = tokenLimits(format, measures.spacing, controls);
  const nan = nanFindings(measures);
  const byFormats = findingsUnder(tokenLimits(format, measures.spacing, []));
  function differences(): TokenFinding[] {
    if (exact) return exactFindings(measures);
    if (tolerance !== undefined)
      return beyondFindings(measures, "tolerance", { value: tolerance, source: "the given tolerance" });
    return controls.length > 0 ? [...findingsUnder(limits), ...controlFindings(limits)] : byFormats;
  }

  const { short, comparedRanks } = listLengths(measures, topK);
  const broken = [
    ...samplerFindings(measures),
    ...shortListFindings(measures, short),
    ...mismatchFindings(measures),
    ...impossibleFindings(measures),
  ];
  const found = [...nan, ...differences(), ...broken, ...spellingFindings(measures)];
  // Behind a fault, a fork is no news.
  const forks = worstVerdict(found) === "fail" ? [] : forkFindings(measures, limits);
  const findings = [...found, ...forks, ...coverageFindings(measures)];
  return {
    findings: findings.sort((a, b) => severity.indexOf(a.verdict) - severity.indexOf(b.verdict)),
    limits,
    /** Per prompt, the largest lead that its own noise can overturn. */
    nearTies: measures.prompts.map(({ from, to }) => {
      const own = to - from < policy.fewestSteps ? 0 : median(measures.scored.error.subarray(from, to));
      const error = Math.min(Math.max(own, measures.error?.value ?? 0), limits.error.value);
      return measures.spacing + policy.nearTie.errors * error + policy.nearTie.least;
    }),
    comparedRanks,
    /** Whether formats alone fail to explain the run, whatever rules were given. */
    faulty: worstVerdict([...nan, ...byFormats, ...broken]) === "fail",
  };
}
