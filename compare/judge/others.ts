import { shellWord } from "../../harness/shell.ts";
import type { BlockMeasure } from "../measure/block.ts";
import type { TensorResult } from "../result.ts";
import { doubt, type Problem } from "./doubts.ts";
import { examine, type TensorCase } from "./examine.ts";
import { excuse } from "./excuses.ts";
import type { Overrides } from "./limits.ts";
import { brokenRows } from "./tensor.ts";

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
  if (isLayout && !overrides.exact && brokenRows(tensor.sample).length > 0) {
    const advice = `If they lie in slots that nothing reads, leave it out with --ignore ${shellWord(key)}`;
    const problem = doubt(`it holds NaN or infinity where the golden does not. ${advice}`);
    return { result: { ...result, status: problem.verdict }, problem };
  }
  const problem = isLayout && !overrides.exact ? undefined : excuse(found, { ...measure, hiddenPicks: undefined });
  return { result: { ...result, status: problem?.verdict ?? "inconclusive" }, problem };
}
