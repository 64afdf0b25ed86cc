import { byDepth } from "../../goldens/run/block-id.ts";
import { listModules } from "../../goldens/run/modules.ts";
import type { Block, BlockId, Rows, Run } from "../../goldens/run/run.ts";
import { readValues } from "../../goldens/tensor/values.ts";
import type { CasePair } from "../align/cases.ts";
import { alignRows } from "../align/rows.ts";
import { largest, median } from "./statistics.ts";

/** One module that both runs watched. Its errors are those of the median row. */
export interface WatchedModule {
  /** Such as "layer 3 input_layernorm". */
  name: string;
  input: number;
  /** Of the worst of its outputs. */
  output: number;
}

/**
 * The modules that lie `before` a block, and those `within` its indexer or router, in the order of the golden's calls.
 * The inputs of the latter come from the block's own, and count as right.
 */
export async function measureWatched(golden: Block, candidate: Block, cases: CasePair[]) {
  const theirs = listed(candidate);
  const watched: Record<"before" | "within", WatchedModule[]> = { before: [], within: [] };
  for (const { side, name, rows } of listed(golden)) {
    const other = theirs.find((own) => own.side === side && own.name === name);
    const errors = await slotErrors(rows, other?.rows, cases);
    if (errors.length === 0) continue;
    if (side === "between") watched.before.push({ name, input: errors[0]!, output: largest(errors.slice(1)) });
    else watched.within.push({ name, input: 0, output: largest(errors) });
  }
  return watched;
}

/** A stored name is `watched/SIDE/NAME/TURN`. */
function listed({ watched = {} }: Block) {
  const named = Object.entries(watched).map(([role, rows]) => {
    const [, side, name = "", turn] = role.split("/");
    return { side, name, rows, layer: Number(name.split(" ")[1]), turn: Number(turn) };
  });
  return named.sort((a, b) => a.layer - b.layer || a.turn - b.turn);
}

/** Each row holds one sketch after another. */
async function slotErrors(golden: Rows[], candidate: Rows[] | undefined, cases: CasePair[]): Promise<number[]> {
  const errors: number[][] = [];
  for (const pair of alignRows(golden, candidate, cases).pairs) {
    const [, slots = 0, width = 1] = pair.golden.shape;
    if (pair.golden.shape.join() !== pair.candidate.shape.join()) return [];
    const [ours, theirs] = [await readValues(pair.golden), await readValues(pair.candidate)];
    for (let at = 0; at < ours.length; at += width) {
      const sketch = ours.subarray(at, at + width);
      const apart = Math.hypot(...sketch.map((value, column) => theirs[at + column]! - value));
      const slot = (at / width) % slots;
      // What is not finite is for the block's own checks.
      errors[slot] = [...(errors[slot] ?? []), apart / Math.hypot(...sketch) || 0];
    }
  }
  return errors.map(median);
}

/** The modules in layers that can lie between a block and the one before it. */
export function modulesBefore({ manifest, blocks }: Run, id: BlockId): string[] {
  const isFirst = !blocks.some((other) => other.layer === id.layer && byDepth(other, id) < 0);
  const lies = (layer?: number) => layer === id.layer || (isFirst && layer === id.layer - 1);
  return listModules(manifest?.modules?.filter(({ kind, layer }) => kind === "between" && lies(layer)) ?? []);
}
