import { isCalled, placement, results } from "../../goldens/dumps/roles/names.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import type { Block, Rows } from "../../goldens/run/run.ts";
import { dtypeBytes, isFloat } from "../../goldens/tensor/dtype.ts";
import { rowWidth } from "../../goldens/tensor/tensor.ts";
import type { CasePair } from "../align/cases.ts";
import { alignRows } from "../align/rows.ts";
import { measureErrors, type RowErrors } from "./row-errors.ts";

interface Others {
  /** A dump's floating-point tensors that play no known role, by key. */
  others: Record<string, RowErrors>;
  /** The keys that hold the engine's state. Pages, unused slots and weights' layouts differ between healthy runs. */
  state: string[];
  /** Keys whose integers or bytes differ. */
  unequal: string[];
  /** Keys that the candidate holds in another shape, in some calls or all. */
  reshaped: string[];
}

function isState(key: string, { ofCall, tensor: { dtype } }: Rows): boolean {
  const isPlacement = !isFloat(dtype) && (dtypeBytes[dtype] === 1 || isCalled(key, placement));
  return (ofCall || isPlacement) && !isCalled(key, results);
}

export async function measureOthers(golden: Block, candidate: Block, cases: CasePair[]): Promise<Others> {
  const measured: Others = { others: {}, state: [], unequal: [], reshaped: [] };
  const [ours, theirs] = [golden, candidate].map(({ others, rows: { routerLogits } }) => ({ ...others, routerLogits }));
  for (const [key, all = []] of Object.entries(ours!)) {
    const partners = theirs![key as "routerLogits"] ?? [];
    if (!all[0] || !partners[0]) continue;
    // A tensor such as a KV cache grows from call to call.
    const widths = new Set(all.map(({ tensor }) => rowWidth(tensor)));
    const names = [key];
    let rows = 0;
    for (const width of widths) {
      const ofWidth = (parts: Rows[]) => parts.filter(({ tensor }) => rowWidth(tensor) === width);
      const aligned = alignRows(ofWidth(all), ofWidth(partners), cases);
      if (aligned.pairs.length === 0) continue;
      rows += aligned.case.length;
      const errors = await measureErrors(`${key} of ${blockName(golden)}`, aligned, { masks: "any" });
      if (isFloat(all[0].tensor.dtype)) {
        if (widths.size > 1) names.push(`${key} (${width} wide)`);
        measured.others[names.at(-1)!] = errors;
      } else if (errors.error.some((error) => error > 0)) measured.unequal.push(key);
    }
    if (rows === 0 || rows < alignRows(all, partners, cases).case.length) measured.reshaped.push(key);
    if (isState(key, all[0])) measured.state.push(...names);
  }
  return measured;
}
