import { rowWidth, sliceRows, type Tensor } from "../tensor/tensor.ts";
import { readValues, tensorFromArray } from "../tensor/values.ts";

const projections = 7;
const valuesAtOnce = 2 ** 20;

/** The unit of a block's output sketches: the root mean square of its bank's median row. */
export async function sketchScale(bank: Tensor): Promise<number> {
  const sizes = (await sketchValues(bank, 1)).filter((size, at) => at % (projections + 1) === 0 && !Number.isNaN(size));
  return sizes.sort()[(sizes.length - 1) >> 1] || 1;
}

/** The sketches that the probe's `sketch.py` makes, here for rows that a kernel wrote with no probe beside it. */
export async function sketchRows(rows: Tensor, scale: number): Promise<Tensor> {
  return tensorFromArray(await sketchValues(rows, scale), [rows.shape[0]!, projections + 1]);
}

async function sketchValues(rows: Tensor, scale: number): Promise<Float64Array> {
  const [count, width] = [rows.shape[0]!, rowWidth(rows)];
  const [patterns, unit, step] = [signPatterns(width), scale * Math.sqrt(width), Math.ceil(valuesAtOnce / width)];
  const sketches = new Float64Array(count * (projections + 1));
  // Columns with the same signs are summed first, which takes one addition a value in place of seven.
  const sums = new Float64Array(2 ** projections);
  for (let first = 0; first < count; first += step) {
    const values = await readValues(sliceRows(rows, first, Math.min(count, first + step)));
    for (let start = 0, at = first * (projections + 1); start < values.length; start += width, at += projections + 1) {
      let squares = 0;
      sums.fill(0);
      for (let column = 0; column < width; column++) {
        const value = values[start + column]!;
        squares += value * value;
        sums[patterns[column]!]! += value;
      }
      sketches[at] = Math.sqrt(squares) / unit;
      for (let pattern = 0; pattern < sums.length; pattern++)
        for (let bit = 0; bit < projections; bit++)
          sketches[at + 1 + bit]! += ((pattern >> bit) & 1 ? sums[pattern]! : -sums[pattern]!) / unit;
    }
  }
  return sketches;
}

/** Per column, one bit for its sign in each projection, from SplitMix64. */
function signPatterns(width: number): Uint8Array {
  return new Uint8Array(width).map((_, column) => {
    let mixed = BigInt.asUintN(64, BigInt(column + 1) * 0x9e3779b97f4a7c15n);
    mixed = BigInt.asUintN(64, (mixed ^ (mixed >> 30n)) * 0xbf58476d1ce4e5b9n);
    mixed = BigInt.asUintN(64, (mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn);
    return Number(BigInt.asUintN(projections, mixed >> 32n));
  });
}
