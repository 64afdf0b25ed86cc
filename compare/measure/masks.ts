import { readValueRange } from "../../goldens/tensor/convert.ts";
import { isFloat } from "../../goldens/tensor/dtype.ts";
import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { layout } from "../judge/policy.ts";
import { measureRows, type RowSums, type TensorPair } from "../kernel/measure-rows.ts";
import { pickRows } from "./columns.ts";
import { keep, median, rowsWhere } from "./statistics.ts";

const { smallest: smallestMask, gap, sameWithin } = layout.mask;
const widestRead = 2 ** 20;

/**
 * A mask of -1e30 in both rows makes any error look like nothing beside their length. Where the golden has one, this
 * measures the rest of each row. A mask that differs still counts, relative to itself.
 */
export async function withoutMask(pairs: TensorPair[], sums: RowSums, columnRows?: Uint8Array): Promise<RowSums> {
  const mask = await maskSize(pairs, sums);
  if (mask === undefined) return sums;
  const rest = await measureRows(pairs, { columnRows, mask });
  const usual = median(rest.golden.filter((sum) => sum > 0)) || 1;
  for (let row = 0; row < rest.golden.length; row++) {
    const ofMask = sums.difference[row]! / sums.golden[row]! || 0;
    const difference = Math.max(ofMask * (rest.golden[row] || usual), sums.difference[row] ? Number.MIN_VALUE : 0);
    if (sums.golden[row] !== rest.golden[row] && difference > rest.difference[row]!) rest.difference[row] = difference;
  }
  return rest;
}

/** A size between the mask's and that of all other values. The longest row holds the mask, if any does. */
async function maskSize(pairs: TensorPair[], { golden, difference }: RowSums): Promise<number | undefined> {
  const isLong = (sum: number) => sum >= smallestMask ** 2;
  if (!pairs[0] || !isFloat(pairs[0].golden.dtype) || !golden.some(isLong) || !difference.some(Boolean))
    return undefined;
  // A row can be all mask, so a few others show what the rest looks like.
  const filled = rowsWhere(golden.length, (row) => golden[row]! > 0);
  const ends = [1, -1].map((sign) => filled.reduce((a, b) => (sign * golden[b]! > sign * golden[a]! ? b : a)));
  const spread = keep(filled, (row) => ends.includes(row) || row === filled[filled.length >> 1]);
  const octaves = new Map<number, number[]>();
  for (const { golden: row } of pickRows(pairs, spread))
    for (const value of await readValueRange(row, 0, Math.min(widestRead, rowWidth(row)))) {
      const size = Math.abs(value);
      if (!(size > 0 && size < Infinity)) continue;
      const octave = Math.floor(Math.log2(size));
      if (!octaves.get(octave)?.push(size)) octaves.set(octave, [size]);
    }
  const falling = [...octaves].sort(([a], [b]) => b - a).map(([, sizes]) => sizes);
  let found: number | undefined;
  // Several masks add up, so the lowest gap counts.
  for (const [at, sizes] of falling.entries()) {
    const [least, next] = [sizes.reduce((a, b) => Math.min(a, b)), falling[at + 1]?.reduce((a, b) => Math.max(a, b))];
    if (least < smallestMask || next === undefined) break;
    const repeats = sizes.filter((size) => size <= least * (1 + sameWithin)).length > 2;
    if (least / next >= (repeats ? gap.repeated : gap.alone)) found = least / 2;
  }
  return found;
}
