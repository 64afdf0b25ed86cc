import { nonFiniteFlags } from "../kernel/measure-rows.ts";
import { loops } from "../loops/loops.ts";
import type { BlockMeasure } from "../measure/block.ts";
import type { Finding } from "../result.ts";

/** A finding that has no place yet. */
export type Problem = Omit<Finding, "place" | "block">;

export function doubt(message: string): Problem {
  return { verdict: "inconclusive", message, patterns: [] };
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
