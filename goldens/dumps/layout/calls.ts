import type { CallLayout, CallRows, Segment } from "../../run/call-layout.ts";
import { rowsIn } from "../../run/rows.ts";
import { readInts } from "../../tensor/values.ts";
import type { CallFile, DumpedBlock } from "../dump.ts";
import { assignRoles, type Meanings } from "../roles/assign.ts";
import { realRowCounts } from "../roles/names.ts";
import { guessPositions } from "./guess.ts";
import { trackPrompts } from "./track.ts";

export interface OpenBlock extends Meanings {
  files: CallFile[];
  calls: CallRows[];
}

export async function openBlock(block: DumpedBlock, options: { namesOnly?: boolean }): Promise<OpenBlock> {
  const files: CallFile[] = [];
  for (const call of block.calls) files.push(await block.read(call));
  const meanings = await assignRoles(block.site, files, options);
  const calls: CallRows[] = [];
  for (const [index, { call, tensors, values }] of files.entries()) {
    const stored = tensors.get(meanings.keys.positions ?? "");
    const real = realRowCounts.map((key) => values.get(key)).find(Number.isInteger) as number | undefined;
    const rows = Math.max(0, Math.min(meanings.rowCounts[index]!, real ?? Number.POSITIVE_INFINITY));
    calls.push({ call, rows, positions: stored && (await readInts(stored)).subarray(0, rows) });
  }
  return { ...meanings, files, calls };
}

export function layOut(calls: CallRows[], promptLengths: number[]): Map<number, CallLayout> {
  const guessed = calls.some(({ positions }) => !positions) ? guessPositions(calls, promptLengths) : [];
  const all = calls.map(({ positions }, index) => positions ?? guessed[index]!);
  const segments = trackPrompts(all);
  return new Map(calls.map(({ call }, index) => [call, { positions: all[index]!, segments: segments[index]! }]));
}

export function realRows({ segments }: CallLayout): number {
  return rowsIn(segments);
}

/** Where a block's rows lie in a call's layout, if they agree with it. Rows past the layout's own are padding. */
export function placeRows({ rows, positions }: CallRows, layout: CallLayout): Segment[] | undefined {
  const real = realRows(layout);
  const same = (position: number, row: number) => row >= real || position === layout.positions[row];
  if (rows >= real && (positions?.every(same) ?? true)) return layout.segments;
  if (rows === 0) return [];
  const [only, ...others] = layout.segments;
  if (!positions || !only || others.length > 0) return undefined;
  const inside = (position: number, row: number) =>
    position > (positions[row - 1] ?? only.positions[0]! - 1) && position <= only.positions.at(-1)!;
  return positions.every(inside) ? [{ prompt: only.prompt, from: 0, positions }] : undefined;
}
