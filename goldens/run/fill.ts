import type { Site } from "./run.ts";

interface FilledCase {
  promptIds?: readonly number[];
  crowd?: boolean;
}

/**
 * Which bank row each position holds in the pinned pass: one seeded shuffle of the bank after another. Every row thus
 * comes up soon, and no two KV pages are alike, as they would be under a periodic rule. It is part of the stored format.
 */
export function bankFill({ promptIds = [] }: FilledCase, positions: number, bankRows: number): Int32Array {
  let state = 0x811c9dc5 | 0;
  for (let at = 0; at < promptIds.length; at++) state = Math.imul(state ^ promptIds[at]!, 0x01000193);
  state |= 1;
  const fill = new Int32Array(Math.ceil(positions / bankRows) * bankRows);
  for (let start = 0; start < fill.length; start += bankRows)
    for (let row = 0; row < bankRows; row++) {
      state ^= state << 13;
      state ^= state >>> 17;
      state ^= state << 5;
      const other = start + ((state >>> 8) % (row + 1));
      fill[start + row] = fill[other]!;
      fill[other] = row;
    }
  return fill.subarray(0, positions);
}

/** The fill of a block's input. */
export function inputFill(filled: FilledCase, site: Site, positions: number, bankRows: number): Int32Array {
  return filled.crowd && site === "moe" ? new Int32Array(positions) : bankFill(filled, positions, bankRows);
}
