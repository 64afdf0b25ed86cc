import type { Segment } from "../run/call-layout.ts";
import type { Block, BlockId, Role, Rows } from "../run/run.ts";
import { sliceRows } from "../tensor/tensor.ts";
import type { OpenBlock } from "./layout/calls.ts";
import { addresses, isCalled } from "./roles/names.ts";
import { firstRows } from "./roles/rows.ts";

/** Sorts a block's tensors into rows. `segments` has each file's, numbered by case. */
export function assembleBlock({ layer, site }: BlockId, open: OpenBlock, segments: Segment[][]): Block {
  const roleOf = new Map(Object.entries(open.keys).map(([role, key]) => [key, role]));
  const byKey = new Map<string, Rows[]>();
  open.files.forEach(({ tensors }, index) => {
    const parts = segments[index]!;
    for (const [key, tensor] of parts.length > 0 ? tensors : []) {
      if (!byKey.has(key)) byKey.set(key, []);
      const rows = roleOf.has(key) || open.perRow.has(key) ? firstRows(tensor, open.rowCounts[index]!) : undefined;
      if (rows)
        for (const { prompt, from, positions } of parts)
          byKey.get(key)!.push({ case: prompt, positions, tensor: sliceRows(rows, from, from + positions.length) });
      else {
        // What belongs to the whole call, such as cache pages, is one row at the last position that the call wrote.
        const { prompt, positions } = parts[0]!;
        const whole = { ...tensor, shape: [1, ...tensor.shape] };
        byKey.get(key)!.push({ case: prompt, positions: positions.subarray(-1), tensor: whole, ofCall: true });
      }
    }
  });

  const block: Block = { layer, site, rows: {} };
  const others: [string, Rows[]][] = [];
  for (const [key, rows] of byKey) {
    const role = roleOf.get(key);
    if (role === undefined && !isCalled(key, addresses)) others.push([key, rows]);
    if (role === undefined || role === "positions") continue;
    block.rows[role as Role] = rows.filter(({ ofCall }) => !ofCall);
    // In a call for which it has too few rows, a tensor cannot play its role.
    if (rows.some(({ ofCall }) => ofCall)) others.push([key, rows.filter(({ ofCall }) => ofCall)]);
  }
  return others.length > 0 ? { ...block, others: Object.fromEntries(others) } : block;
}
