import { diagnose } from "../diagnose/diagnose.ts";
import type { TensorResult } from "../result.ts";
import { needsCoarseKernels } from "./coarse.ts";
import type { Problem } from "./doubts.ts";
import { deriveLimits, type Limits, type Overrides, type Yardsticks } from "./limits.ts";
import type { Sample } from "./sample.ts";
import { judgeTensor } from "./tensor.ts";

export interface TensorCase {
  sample: Sample;
  /** The rows to judge, where a waiver takes some out. */
  judged?: Sample;
  yardsticks: Yardsticks;
}

/** Judges one tensor, and says what is wrong with it, or why nothing can be said. */
export async function examine(
  { sample: whole, judged: sample = whole, yardsticks }: TensorCase,
  overrides: Overrides,
): Promise<{ result: TensorResult; limits: Limits; problem?: Problem }> {
  const limits = deriveLimits(yardsticks, overrides);
  const { result, alarm } = judgeTensor(sample, limits);
  if (alarm)
    return {
      result,
      limits,
      problem: { verdict: "fail", ...(await diagnose(sample, alarm, limits)), evidence: alarm.evidence },
    };
  const problem = await needsCoarseKernels(sample, yardsticks, limits, result);
  return { result: problem ? { ...result, status: problem.verdict } : result, limits, problem };
}
