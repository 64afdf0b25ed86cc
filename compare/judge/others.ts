import type { BlockMeasure } from "../measure/block.ts";
import type { TensorResult } from "../result.ts";
import type { Problem } from "./doubts.ts";
import { examine, type TensorCase } from "./examine.ts";
import { excuse } from "./excuses.ts";
import type { Overrides } from "./limits.ts";

/** Judges a dump's tensor that plays no known role. Only what would fail it is a problem for its block. */
export async function judgeOther(
  key: string,
  tensor: TensorCase,
  measure: BlockMeasure,
  overrides: Overrides,
): Promise<{ result: TensorResult; problem?: Problem }> {
  const { result, problem: found } = await examine(tensor, overrides);
  if (found?.verdict !== "fail") return { result };
  // The output, which is judged, shows whether another layout or order does any harm.
  const isLayout = measure.state.includes(key) || found.patterns.includes("permuted-columns");
  const problem = isLayout && !overrides.exact ? undefined : excuse(found, { ...measure, hiddenPicks: undefined });
  return { result: { ...result, status: problem?.verdict ?? "inconclusive" }, problem };
}
