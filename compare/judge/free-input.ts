import { count, percent } from "../../harness/format.ts";
import type { BlockMeasure } from "../measure/block.ts";
import type { RowErrors } from "../measure/row-errors.ts";
import { largest, median, quantile } from "../measure/statistics.ts";
import type { Problem } from "./doubts.ts";
import type { Limits } from "./limits.ts";
import { drift as policy } from "./policy.ts";
import { apartFromGain, brokenRows } from "./tensor.ts";

/** What is wrong with an input that was not pinned, and is no drift. */
export function freeInputProblem({ input }: BlockMeasure, limits: Limits): Problem | undefined {
  if (!input) return undefined;
  const broken = brokenRows(input).length;
  if (broken > 0) return { verdict: "fail", message: `NaN or infinity in ${count(broken, "row")}`, patterns: ["nan"] };
  const worst = largest(input.error);
  if (limits.row.value > 0 || worst === 0) return scaled(input, limits);
  const evidence = { measure: "worst row's error", value: worst, limit: limits.row };
  return { verdict: "fail", message: "it differs", patterns: [], evidence };
}

/** Drift turns the rows that a norm puts out, and leaves their length. If all are scaled alike, the norm is wrong. */
function scaled(input: RowErrors, limits: Limits): Problem | undefined {
  if (input.gain.length < policy.fewestRows) return undefined;
  const gain = median(input.gain);
  const drift = apartFromGain(median(input.error), gain);
  const least = gain > 0 ? quantile(input.gain, 0.1) : -quantile(input.gain, 0.9);
  const limit = limits.gain + drift / 2 + drift ** 2;
  if (!(least > limit)) return undefined;
  return {
    verdict: "fail",
    message: `a gain of ${(1 + gain).toFixed(3)} in its rows`,
    patterns: ["gain", "every-row"],
    evidence: {
      measure: "gain error",
      value: Math.abs(gain),
      limit: { value: limit, source: `what rounding and a drift of ${percent(drift)} explain` },
    },
  };
}
