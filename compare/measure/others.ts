import { blockName } from "../../goldens/run/block-id.ts";
import type { Block, Rows } from "../../goldens/run/run.ts";
import { isFloat } from "../../goldens/tensor/dtype.ts";
import { rowWidth } from "../../goldens/tensor/tensor.ts";
import type { CasePair } from "../align/cases.ts";
import { alignRows } from "../align/rows.ts";
import { measureErrors, type RowErrors } from "./row-errors.ts";

export interface Others {
  /** A dump's floating-point tensors that play no known role, by key. */
  others: Record<string, RowErrors>;
  /** Those of them that belong to a whole call. Pages, unused slots and weights' layouts differ between healthy runs. */
  ofCall: string[];
  /** Keys whose integers or bytes differ. They may be slots or block tables, which are free to. */
  unequal: string[];
  /** Keys that the candidate lacks, or holds in another shape. */
  unmatched: string[];
}

export async function measureOthers(golden: Block, candidate: Block, cases: CasePair[]): Promise<Others> {
  const measured: Others = { others: {}, ofCall: [], unequal: [], unmatched: [] };
  const [ours, theirs] = [golden, candidate].map(({ others, rows: { routerLogits } }) => ({ ...others, routerLogits }));
  for (const [key, all = []] of Object.entries(ours!)) {
    // A tensor such as a KV cache grows from call to call.
    const widths = new Set(all.map(({ tensor }) => rowWidth(tensor)));
    for (const width of widths) {
      const ofWidth = (parts: Rows[] = []) => parts.filter(({ tensor }) => rowWidth(tensor) === width);
      const aligned = alignRows(ofWidth(all), ofWidth(theirs![key as "routerLogits"]), cases);
      const errors = await measureErrors(`${key} of ${blockName(golden)}`, aligned);
      if (aligned.pairs.length === 0) measured.unmatched.push(key);
      else if (isFloat(all[0]!.tensor.dtype)) {
        const name = widths.size > 1 ? `${key} (${width} wide)` : key;
        measured.others[name] = errors;
        if (all[0]!.ofCall) measured.ofCall.push(name);
      } else if (errors.error.some((error) => error > 0)) measured.unequal.push(key);
    }
  }
  return measured;
}
