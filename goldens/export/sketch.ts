// What the probe's `sketch.py` makes, here for rows that a kernel wrote with no probe beside it.
import { rowWidth, sliceRows, type Tensor } from "../tensor/tensor.ts";
import { readInts, readValues, tensorFromArray } from "../tensor/values.ts";
import { randomBits } from "./random.ts";

const valuesAtOnce = 2 ** 20;
/** Columns with the same signs in so many projections are summed first, which takes one addition a value for them all. */
const signsAtOnce = 7;

/** The unit of a block's output sketches: the root mean square of its bank's median row. */
export async function sketchScale(bank: Tensor): Promise<number> {
  const sizes = (await readValues(await sketchRows(bank, 1, 1))).filter((size) => !Number.isNaN(size));
  return sizes.sort()[(sizes.length - 1) >> 1] || 1;
}

/** For each row, `width` values: its root mean square, then its projections on fixed random signs. */
export async function sketchRows(rows: Tensor, scale: number, width: number): Promise<Tensor> {
  const [count, columns] = [rows.shape[0]!, rowWidth(rows)];
  const signs = new Uint32Array(columns).map((_, column) => randomBits(column));
  const [unit, step] = [scale * Math.sqrt(columns), Math.ceil(valuesAtOnce / columns)];
  const sketches = new Float32Array(count * width);
  for (let first = 0; first < count; first += step) {
    const values = await readValues(sliceRows(rows, first, Math.min(count, first + step)));
    for (let start = 0, at = first * width; start < values.length; start += columns, at += width)
      sketches.set(
        sketchOf(values.subarray(start, start + columns), signs, width).map((value) => value / unit),
        at,
      );
  }
  return tensorFromArray(sketches, [count, width]);
}

function sketchOf(row: Float64Array, signs: Uint32Array, width: number): Float64Array {
  const [sketch, sums] = [new Float64Array(width), new Float64Array(2 ** signsAtOnce)];
  let squares = 0;
  for (let column = 0; column < row.length; column++) squares += row[column]! ** 2;
  sketch[0] = Math.sqrt(squares);
  for (let first = 0; first < width - 1; first += signsAtOnce) {
    sums.fill(0);
    for (let column = 0; column < row.length; column++)
      sums[(signs[column]! >>> first) & (sums.length - 1)]! += row[column]!;
    for (let pattern = 0; pattern < sums.length; pattern++)
      for (let bit = 0; bit < signsAtOnce && first + bit < width - 1; bit++)
        sketch[1 + first + bit]! += (pattern >> bit) & 1 ? sums[pattern]! : -sums[pattern]!;
  }
  return sketch;
}

/** 16 bits a row that tell whether two selections are the same set. A row with nothing to leave out counts as empty. */
export async function digestSelection(selection: Tensor, positions: Int32Array, topK: number): Promise<Tensor> {
  const [picks, width, prime] = [await readInts(selection), rowWidth(selection), 65521];
  const digests = Int16Array.from(positions, (position, row) => {
    const own = picks.subarray(row * width, position < topK ? 0 : (row + 1) * width);
    return (own.reduce((sum, pick) => sum + ((((pick + 1) * 40503) % prime) ** 3 % prime), 0) % prime) - 2 ** 15;
  });
  return tensorFromArray(digests);
}
