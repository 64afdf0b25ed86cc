import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { readNative } from "../../goldens/tensor/values.ts";
import { GoldensError } from "../../harness/errors.ts";
import { type Aligned, type Keyed, matchRows } from "../align/rows.ts";
import { measureRows, nonFiniteFlags, type RowSums, type TensorPair } from "../kernel/measure-rows.ts";
import { type ColumnLevels, columnLevels } from "./columns.ts";
import { median, rowsWhere } from "./statistics.ts";

/** How each row of one tensor differs. The whole rows come first, and then those known only by their sketches. */
export interface RowErrors extends Keyed {
  /** The length of the difference, over the golden row's. */
  error: Float32Array;
  /** The change in length, over the golden row's. */
  gain: Float32Array;
  /** The golden row's length over the median row's, up to 1. */
  size: Float32Array;
  nonFinite: Uint8Array;
  wholeRows: number;
  /** How many projections a sketched row's error rests on. */
  projections: number;
  /** Whether every value on both sides is zero. */
  blank: boolean;
  /** The columns' errors, in a few of the whole rows. */
  columns: ColumnLevels | undefined;
  /** The whole rows, for a closer look. */
  pairs: TensorPair[];
}

/** Enough to tell a column from its neighbours. They lie together, so that one of the kernel's tasks sums them. */
const columnSample = 12;

/** `skipColumns` says which whole rows are known to differ for another reason. */
export async function measureErrors(
  name: string,
  whole: Aligned,
  sketches?: Aligned,
  skipColumns?: (row: number) => boolean,
): Promise<RowErrors> {
  checkWidths(name, whole.pairs);
  const wholeRows = whole.case.length;
  const columnRows = new Uint8Array(wholeRows);
  for (let row = wholeRows - 1, taken = 0; row >= 0 && taken < columnSample; row--) {
    columnRows[row] = Number(!skipColumns?.(row));
    taken += columnRows[row]!;
  }
  const sums = await measureRows(whole.pairs, wholeRows > 3 ? { columnRows } : {});
  const kept = sketches && matchRows(sketches, whole);
  const extra = kept ? rowsWhere(kept.length, (row) => kept[row]! < 0) : new Int32Array();
  const count = wholeRows + extra.length;
  const errors: RowErrors = {
    case: new Int32Array(count),
    position: new Int32Array(count),
    error: new Float32Array(count),
    gain: new Float32Array(count),
    size: new Float32Array(count),
    nonFinite: new Uint8Array(count),
    wholeRows,
    projections: sketches?.pairs[0] ? rowWidth(sketches.pairs[0].golden) - 1 : 0,
    blank: sums.golden.every((sum, row) => sum === 0 && sums.candidate[row] === 0 && !sums.nonFinite[row]),
    columns: columnLevels(sums),
    pairs: whole.pairs,
  };
  setRows(
    errors,
    0,
    whole,
    sums,
    rowsWhere(wholeRows, () => true),
  );
  if (sketches && extra.length > 0) setRows(errors, wholeRows, sketches, await sketchSums(sketches), extra);
  return errors;
}

function setRows(errors: RowErrors, first: number, keys: Keyed, sums: RowSums, rows: Int32Array): void {
  const usual = Math.sqrt(median(sums.golden));
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at]!;
    const golden = Math.sqrt(sums.golden[row]!);
    const candidate = Math.sqrt(sums.candidate[row]!);
    const scale = Math.max(golden, usual / 16) || candidate || 1;
    errors.size[first + at] = Math.min(1, scale / usual);
    errors.case[first + at] = keys.case[row]!;
    errors.position[first + at] = keys.position[row]!;
    errors.error[first + at] = Math.sqrt(sums.difference[row]!) / scale;
    errors.gain[first + at] = (candidate - golden) / scale;
    errors.nonFinite[first + at] = sums.nonFinite[row]!;
  }
}

/** Estimates from sketches what the kernel sums over whole rows. A row's length is exact; its difference is not. */
async function sketchSums({ pairs, case: { length: count } }: Aligned): Promise<RowSums> {
  const sums = {
    golden: new Float64Array(count),
    candidate: new Float64Array(count),
    difference: new Float64Array(count),
    nonFinite: new Uint8Array(count),
  };
  let row = 0;
  for (const pair of pairs) {
    const width = rowWidth(pair.golden);
    const [golden, candidate] = [await readNative(pair.golden), await readNative(pair.candidate)];
    for (let start = 0; start < golden.length; start += width, row++) {
      let squares = 0;
      for (let at = start + 1; at < start + width; at++) squares += (candidate[at]! - golden[at]!) ** 2;
      const goldenSize = golden[start]!;
      const candidateSize = candidate[start]!;
      const broken =
        (goldenSize < 65504 ? 0 : nonFiniteFlags.golden) | (candidateSize < 65504 ? 0 : nonFiniteFlags.candidate);
      if (broken) {
        sums.nonFinite[row] =
          broken | (broken === (nonFiniteFlags.golden | nonFiniteFlags.candidate) ? 0 : nonFiniteFlags.differ);
        continue;
      }
      sums.golden[row] = goldenSize ** 2;
      sums.candidate[row] = candidateSize ** 2;
      sums.difference[row] = Math.max(squares / (width - 1), (candidateSize - goldenSize) ** 2);
    }
  }
  return sums;
}

function checkWidths(name: string, pairs: TensorPair[]): void {
  const width = pairs[0] && rowWidth(pairs[0].golden);
  const odd = pairs
    .flatMap(({ golden, candidate }) => [golden, candidate])
    .find((tensor) => rowWidth(tensor) !== width);
  if (odd)
    throw new GoldensError(
      `${name} has rows of ${width} values and of ${rowWidth(odd)}. Are both runs of the same model?`,
    );
}
