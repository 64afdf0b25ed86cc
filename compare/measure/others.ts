import { blockName } from "../../goldens/run/block-id.ts";
import type { Block } from "../../goldens/run/run.ts";
import { isFloat } from "../../goldens/tensor/dtype.ts";
import { rowWidth } from "../../goldens/tensor/tensor.ts";
import type { CasePair } from "../align/cases.ts";
import { alignRows } from "../align/rows.ts";
import { measureErrors, type RowErrors } from "./row-errors.ts";

export interface Others {
  /** A dump's floating-point tensors that play no known role, by key. */
  others: Record<string, RowErrors>;
  /** Keys whose integers or bytes differ. They may be slots or block tables, which are free to. */
  unequal: string[];
  /** Keys that the candidate lacks, or holds in another shape. */
  unmatched: string[];
}

export async function measureOthers(golden: Block, candidate: Block, cases: CasePair[]): Promise<Others> {
  const measured: Others = { others: {}, unequal: [], unmatched: [] };
  const [ours, theirs] = [golden, candidate].map(({ others, rows: { routerLogits } }) => ({ ...others, routerLogits }));
  for (const [key, rows] of Object.entries(ours!)) {
    if (!rows) continue;
    const aligned = alignRows(rows, theirs![key as "routerLogits"], cases);
    const widths = new Set(aligned.pairs.flatMap((pair) => [rowWidth(pair.golden), rowWidth(pair.candidate)]));
    if (widths.size !== 1) {
      measured.unmatched.push(key);
      continue;
    }
    const errors = await measureErrors(`${key} of ${blockName(golden)}`, aligned);
    if (isFloat(aligned.pairs[0]!.golden.dtype)) measured.others[key] = errors;
    else if (errors.error.some((error) => error > 0)) measured.unequal.push(key);
  }
  return measured;
}
