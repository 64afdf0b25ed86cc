import { nonFiniteFlags } from "../kernel/measure-rows.ts";
import { loops } from "../loops/loops.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { largest } from "../measure/statistics.ts";
import type { Finding, Part } from "../result.ts";
import { swapError } from "./allowances.ts";

/** A finding that has no place yet. */
export type Problem = Omit<Finding, "place" | "block">;

export function doubt(message: string): Problem {
  return { verdict: "inconclusive", message, patterns: [] };
}

/** A failure that missing evidence could explain is only a doubt. */
export function excuse(problem: Problem | undefined, measure: BlockMeasure): Problem | undefined {
  const reason = problem?.verdict === "fail" && missingEvidence(problem, measure);
  return reason ? { ...problem, verdict: "inconclusive", message: `${problem.message}, ${reason}` } : problem;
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
  if (hiddenPicks && !patterns.includes("gain") && (fewRows || evidence!.value < swapError(hiddenPicks, 0.03)))
    return "which near-ties in the top-k could explain: the files name cache slots, not positions";
  return undefined;
}

/** A sparse model's near-ties put a few wild rows, at other positions, into most layers. */
export function unseenSwaps(
  problem: Problem | undefined,
  { choices, facts, site }: BlockMeasure,
  wildElsewhere: boolean,
) {
  const isPlain = ["one-row", "scattered"].includes(problem?.patterns.join() ?? "");
  if (problem?.verdict !== "fail" || site !== "attn" || choices || facts.golden || !isPlain || !wildElsewhere)
    return problem;
  const reason = "which near-ties in a sparse model's top-k could explain: the files hold no selection by position";
  return { ...problem, ...doubt(`${problem.message}, ${reason}`) };
}

export function withSuspicion(problem: Problem, part: Part, { facts }: BlockMeasure): Problem {
  if (part === "input" || problem.verdict !== "fail") return problem;
  if (facts.golden?.suspect)
    return {
      ...problem,
      verdict: "inconclusive",
      message: `${problem.message}, but the golden is suspect here: ${facts.golden.suspect}`,
    };
  return facts.candidate?.suspect ? { ...problem, message: `${problem.message}; ${facts.candidate.suspect}` } : problem;
}

export function tooLittleEvidence({ output, overlap }: BlockMeasure): Problem | undefined {
  if (overlap.shared === 0) return doubt("the runs hold no rows of it that can be compared");
  if (overlap.shared < overlap.golden / 2) return doubt("the candidate holds fewer than half of the golden's rows");
  if (overlap.lacking) return doubt(`the candidate holds no rows of ${overlap.lacking}`);
  if (overlap.shared < overlap.golden && overlap.unpaired > 0)
    return doubt("the candidate lacks some of the golden's rows, and holds others that fit no prompt");
  if (loops.countFlagged(output.nonFinite, nonFiniteFlags.golden) > 0)
    return doubt("the golden itself holds NaN or infinity");
  return output.blank ? doubt("it is all zeros in both runs") : undefined;
}
