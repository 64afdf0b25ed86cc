import { blockName } from "../../goldens/run/block-id.ts";
import { percent } from "../../harness/format.ts";
import { type Diagnosis, diagnoseChoices } from "../diagnose/diagnose.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { largest, median } from "../measure/statistics.ts";
import type { BlockResult, Finding, Part, TensorResult } from "../result.ts";
import { type HealthyChoices, type JudgedChoices, judgeChoices } from "./choices.ts";
import type { Problem } from "./doubts.ts";
import { examine, type TensorCase } from "./examine.ts";
import { excuse, unseenSwaps, withSuspicion } from "./excuses.ts";
import { freeInputProblem } from "./free-input.ts";
import type { Overrides } from "./limits.ts";
import { judgeOther } from "./others.ts";
import { formatLimit } from "./policy.ts";
import type { JudgedCopies } from "./repeats.ts";
import type { Sample } from "./sample.ts";
import { weightProblem } from "./weights.ts";

/** A measured block, and what each of its tensors is held against. */
export interface BlockCase {
  measure: BlockMeasure;
  output: TensorCase;
  arrival?: TensorCase;
  others: Record<string, TensorCase>;
  copies?: JudgedCopies;
  healthyChoices: HealthyChoices;
  /** The worst row of each nearby layer's output. */
  peersWorst: { error: number; position: number }[];
}

export interface JudgedBlock {
  result: BlockResult;
  findings: Finding[];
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
  const { limits } = output;
  // A query is computed inside its block.
  add(measure.inputKey ? "output" : "input", freeInputProblem(measure, limits), measure.inputKey);
  const choices =
    measure.choices && judgeChoices(block.output.sample, measure.choices, block.healthyChoices, limits, measure);
  const picks = choices && choiceProblem(block.output.sample, choices);
  const spread = ranksDisagree(facts.candidate?.rankSpread?.output, output.result);
  const arithmetic = excuse(output.problem, measure);
  const problems = [
    picks,
    spread,
    unseenSwaps(arithmetic, block, output),
    pinned ? weightProblem(measure, limits) : undefined,
    limits.fixed ? undefined : block.copies?.problem,
  ];
  const problem = output.problem?.patterns.includes("nan")
    ? output.problem
    : (problems.find((own) => own?.verdict === "fail") ?? problems.find(Boolean));
  // Behind a wrong input, a free-running block proves nothing.
  if (pinned || findings.length === 0) add("output", problem);
  const outputVerdict = findings.find(({ place }) => place === blockName(measure))?.verdict;

  const others: Record<string, TensorResult> = {};
  for (const [key, other] of Object.entries(block.others)) {
    const { result, problem: own } = await judgeOther(key, other, measure, overrides);
    others[key] = result;
    if (!findings.some(({ verdict }) => verdict === "fail" || verdict === own?.verdict)) add("output", own, key);
  }

  const differs =
    !pinned &&
    (output.result.error > limits.typical.value ||
      (output.result.worst?.error ?? 0) > limits.row.value ||
      measure.output.nonFinite.some(Boolean) ||
      // What is allowed for such an input would hide any fault.
      largest(input?.error ?? []) > Math.max(limits.row.value, formatLimit["8-bit"]) ||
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
        status: outputVerdict ?? (differs ? "inherits" : "pass"),
      },
      others: Object.keys(others).length > 0 ? others : undefined,
      copies: block.copies?.result,
      choices:
        choices && facts.candidate?.routing !== "assumed"
          ? { ...choices.result, recomputed: recomputed || undefined }
          : undefined,
    },
  };
}

function choiceProblem(sample: Sample, choices: JudgedChoices): Problem | undefined {
  const { evidence, doubt } = choices;
  if (!evidence) return undefined;
  const { message, patterns } = diagnoseChoices(sample, choices);
  return {
    verdict: doubt ? "inconclusive" : "fail",
    message: doubt ? `${message}, ${doubt}` : message,
    patterns,
    evidence,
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
