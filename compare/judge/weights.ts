import type { BlockMeasure } from "../measure/block.ts";
import { largest } from "../measure/statistics.ts";
import type { Problem } from "./doubts.ts";
import type { Limits } from "./limits.ts";
import { formatLimit, routing } from "./policy.ts";

/** Routing weights that are far off although their rows' output is not: one of the two is not what the block computed. */
export function weightProblem({ choices, facts }: BlockMeasure, limits: Limits): Problem | undefined {
  const { weights, share } = choices ?? {};
  if (!weights || [facts.golden, facts.candidate].some((own) => own?.routing === "recomputed")) return undefined;
  const isExact = limits.row.value === 0;
  const errors = isExact ? weights.largest : weights.error;
  const value = largest(errors.map((error, row) => (share![row] === 0 ? error : 0)));
  const limit = isExact
    ? limits.row
    : {
        value: Math.max(routing.weightFactor * limits.row.value, formatLimit["8-bit"]),
        source: "what rounding explains",
      };
  if (value <= limit.value) return undefined;
  return {
    verdict: isExact ? "fail" : "inconclusive",
    message: "its routing weights differ in rows whose experts and output agree",
    patterns: ["routing"],
    evidence: { measure: "worst row's error", value, limit },
  };
}
