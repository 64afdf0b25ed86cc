import { blockName } from "../../goldens/run/block-id.ts";
import { percent } from "../../harness/format.ts";
import { type Diagnosis, diagnose, diagnoseChoices } from "../diagnose/diagnose.ts";
import { nonFiniteFlags } from "../kernel/measure-rows.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { median } from "../measure/statistics.ts";
import type { BlockResult, Finding, Part, TensorResult } from "../result.ts";
import { type HealthyChoices, judgeChoices } from "./choices.ts";
import { deriveLimits, type Overrides, type Yardsticks } from "./limits.ts";
import type { Sample } from "./sample.ts";
import { judgeTensor } from "./tensor.ts";

export interface TensorCase {
  sample: Sample;
  /** The rows to judge, where a waiver takes some out. */
  judged?: Sample;
  yardsticks: Yardsticks;
}

/** A measured block, and what each of its tensors is held against. */
export interface BlockCase {
  measure: BlockMeasure;
  output: TensorCase;
  arrival?: TensorCase;
  others: Record<string, TensorCase>;
  healthyChoices: HealthyChoices;
}

export interface JudgedBlock {
  result: BlockResult;
  findings: Finding[];
}

type Problem = Omit<Finding, "place" | "block">;

const doubt = (message: string): Problem => ({ verdict: "inconclusive", message, patterns: [] });

/** Judges one tensor, and says what is wrong with it, or why nothing can be said. */
export async function examine(
  { sample: whole, judged: sample = whole, yardsticks }: TensorCase,
  overrides: Overrides,
): Promise<{ result: TensorResult; problem?: Problem }> {
  const limits = deriveLimits(yardsticks, overrides);
  const { result, alarm } = judgeTensor(sample, limits);
  if (alarm)
    return {
      result,
      problem: { verdict: "fail", ...(await diagnose(sample, alarm, limits)), evidence: alarm.evidence },
    };
  if (yardsticks.formats.known || yardsticks.own.typical <= limits.safe) return { result };
  const problem = doubt(
    "its error has no structure, and 8-bit kernels would explain it, but the files do not say whether any ran",
  );
  const evidence = {
    measure: "error",
    value: result.error,
    limit: { value: limits.safe, source: `what ${yardsticks.formats.rows} explains` },
  };
  return { result: { ...result, status: "inconclusive" }, problem: { ...problem, evidence } };
}

export async function judgeBlock(block: BlockCase, overrides: Overrides): Promise<JudgedBlock> {
  const { measure } = block;
  const { layer, site, pinned, input, facts } = measure;
  const findings: Finding[] = [];
  const add = (part: Part, problem: Problem | undefined, key?: string) => {
    const place =
      part === "input"
        ? `the input of ${blockName(measure)}`
        : key
          ? `"${key}" of ${blockName(measure)}`
          : blockName(measure);
    if (problem) findings.push({ place, block: { layer, site, part }, ...withSuspicion(problem, part, measure) });
  };

  const arrival = block.arrival && (await examine(block.arrival, overrides));
  add("input", arrival?.problem ?? (arrival && ranksDisagree(facts.candidate?.rankSpread?.arrival, arrival.result)));

  const output = await examine(block.output, overrides);
  const limits = deriveLimits(block.output.yardsticks, overrides);
  const choices =
    measure.choices && judgeChoices(block.output.sample, measure.choices, block.healthyChoices, limits, pinned);
  const wrongPicks = choices?.evidence && {
    verdict: "fail" as const,
    ...diagnoseChoices(block.output.sample, choices),
    evidence: choices.evidence,
  };
  const spread = ranksDisagree(facts.candidate?.rankSpread?.output, output.result);
  const problem = output.problem?.patterns.includes("nan")
    ? output.problem
    : (wrongPicks ?? spread ?? excuse(output.problem, block));
  add("output", problem ?? tooLittleEvidence(measure));

  const others: Record<string, TensorResult> = {};
  for (const [key, other] of Object.entries(block.others)) {
    const examined = await examine(other, overrides);
    others[key] = examined.result;
    if (!findings.some(({ verdict }) => verdict === "fail") && examined.problem?.verdict === "fail")
      add("output", examined.problem, key);
  }

  const differs =
    !pinned &&
    (output.result.error > limits.typical.value ||
      (output.result.worst?.error ?? 0) > limits.row.value ||
      measure.output.nonFinite.some(Boolean) ||
      output.result.setAside > 0);
  const verdicts = findings.map(({ verdict }) => verdict);
  const recomputed = facts.golden?.routing === "recomputed" || facts.candidate?.routing === "recomputed";
  return {
    findings,
    result: {
      layer,
      site,
      status: verdicts.includes("fail") ? "fail" : verdicts.length > 0 ? "inconclusive" : differs ? "inherits" : "pass",
      pinned,
      inputError: input && median(input.error),
      arrival: arrival?.result,
      output: {
        ...output.result,
        status:
          findings.find((finding) => finding.block?.part === "output")?.verdict ?? (differs ? "inherits" : "pass"),
      },
      others: Object.keys(others).length > 0 ? others : undefined,
      choices:
        choices && facts.candidate?.routing !== "assumed"
          ? { ...choices.result, recomputed: recomputed || undefined }
          : undefined,
    },
  };
}

function ranksDisagree(spread: number | undefined, { limit }: TensorResult): Problem | undefined {
  if (spread === undefined || spread <= limit.value) return undefined;
  const diagnosis: Diagnosis = {
    message: `tensor-parallel ranks that should hold the same rows are up to ${percent(spread)} apart`,
    patterns: ["ranks"],
  };
  return { verdict: "fail", ...diagnosis, evidence: { measure: "spread", value: spread, limit } };
}

/** A failure that missing evidence could explain is only a doubt. */
function excuse(
  problem: Problem | undefined,
  { measure: { pinned, input, site, choices, facts } }: BlockCase,
): Problem | undefined {
  if (problem?.verdict !== "fail") return problem;
  if (!pinned && !input)
    return {
      ...problem,
      verdict: "inconclusive",
      message: `${problem.message}, but the files hold no input to hold it against`,
    };
  const fewRows = problem.patterns.includes("one-row") || problem.patterns.includes("scattered");
  const tiesUnknown = !choices || (facts.candidate?.routing === "assumed" && !choices.margin);
  if (site === "moe" && tiesUnknown && fewRows && problem.evidence?.limit.source !== "--exact")
    return {
      ...problem,
      verdict: "inconclusive",
      message: `${problem.message}, which near-ties in routing could explain: the files hold no expert ids`,
    };
  return problem;
}

function withSuspicion(problem: Problem, part: Part, { facts }: BlockMeasure): Problem {
  if (part === "input" || problem.verdict !== "fail") return problem;
  if (facts.golden?.suspect)
    return {
      ...problem,
      verdict: "inconclusive",
      message: `${problem.message}, but the golden is suspect here: ${facts.golden.suspect}`,
    };
  return facts.candidate?.suspect ? { ...problem, message: `${problem.message}; ${facts.candidate.suspect}` } : problem;
}

function tooLittleEvidence({ output, overlap }: BlockMeasure): Problem | undefined {
  if (overlap.shared === 0) return doubt("the runs hold no rows of it that can be compared");
  if (overlap.shared < overlap.golden / 2) return doubt("the candidate holds fewer than half of the golden's rows");
  if (output.nonFinite.some((flags) => flags & nonFiniteFlags.golden))
    return doubt("the golden itself holds NaN or infinity");
  return output.blank ? doubt("it is all zeros in both runs") : undefined;
}
