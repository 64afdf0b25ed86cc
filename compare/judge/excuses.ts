import type { BlockMeasure } from "../measure/block.ts";
import { largest } from "../measure/statistics.ts";
import type { Part, TensorResult } from "../result.ts";
import { swapError } from "./allowances.ts";
import type { BlockCase } from "./block.ts";
import type { Problem } from "./doubts.ts";
import type { Limits } from "./limits.ts";
import { selection } from "./policy.ts";

/** A failure that missing evidence could explain is only a doubt. */
export function excuse(problem: Problem | undefined, measure: BlockMeasure): Problem | undefined {
  const reason = problem?.verdict === "fail" && missingEvidence(problem, measure);
  return reason ? doubted(problem, reason) : problem;
}

function doubted(problem: Problem, reason: string): Problem {
  return { ...problem, verdict: "inconclusive", message: `${problem.message}, ${reason}` };
}

function missingEvidence({ patterns, evidence }: Problem, measure: BlockMeasure): string | undefined {
  const { pinned, input, site, choices, facts, hiddenPicks } = measure;
  if (patterns.includes("nan")) return undefined;
  if (!pinned && !input) return "but the files hold no input to hold it against";
  if (evidence?.limit.source === "--exact") return undefined;
  const fewRows = patterns.includes("one-row") || patterns.includes("scattered");
  if (site === "attn" && input && patterns.includes("range") && evidence!.value < largest(input.error))
    return "which could come from an earlier row whose input is further off";
  if (site === "attn" && input && fewRows && largest(input.error) > 1)
    return "but some rows' inputs are unrelated, as when rows are paired wrongly: dump the positions";
  const tiesUnknown = !choices || (facts.candidate?.routing === "assumed" && !choices.margin);
  if (site === "moe" && tiesUnknown && fewRows)
    return "which near-ties in routing could explain: the files hold no expert ids";
  if (
    hiddenPicks &&
    !patterns.includes("gain") &&
    (fewRows || evidence!.value < swapError(hiddenPicks, selection.least))
  )
    return "which near-ties in the top-k could explain: the files name cache slots, not positions";
  return undefined;
}

/** A sparse model's near-ties put a few wild rows, at other positions, into most layers. */
export function unseenSwaps(
  problem: Problem | undefined,
  { measure: { choices, facts, site }, peersWorst }: BlockCase,
  { result, limits }: { result: TensorResult; limits: Limits },
): Problem | undefined {
  if (problem?.verdict !== "fail" || site !== "attn" || choices || facts.golden || limits.fixed) return problem;
  const wild = peersWorst.filter(
    ({ error, position }) => error > limits.row.value && position !== result.worst?.position,
  );
  const isPlain = ["one-row", "scattered"].includes(problem.patterns.join());
  if (!isPlain || new Set(wild.map(({ position }) => position)).size < 2) return problem;
  const reason = "which near-ties in a sparse model's top-k could explain: the files hold no selection by position";
  return { ...doubted(problem, reason), patterns: [] };
}

export function withSuspicion(problem: Problem, part: Part, { facts }: BlockMeasure): Problem {
  if (part === "input" || problem.verdict !== "fail") return problem;
  if (facts.golden?.suspect) return doubted(problem, `but the golden is suspect here: ${facts.golden.suspect}`);
  return facts.candidate?.suspect ? { ...problem, message: `${problem.message}; ${facts.candidate.suspect}` } : problem;
}
