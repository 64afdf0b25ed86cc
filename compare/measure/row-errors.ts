import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { GoldensError } from "../../harness/errors.ts";
import { type Aligned, type Keyed, matchRows } from "../align/rows.ts";
import { measureRows, type RowSums, type TensorPair } from "../kernel/measure-rows.ts";
import { type ColumnLevels, columnLevels } from "./columns.ts";
import { median } from "./statistics.ts";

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
/** The probe's have 4 or 8 values, and the kernel takes each in one piece. */
const widestSketch = 1024;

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
  const twins = sketches && matchRows(sketches, whole);
  const extra = twins ? countMissing(twins) : 0;
  if (extra > 0) checkSketches(name, sketches!.pairs);
  const [sums, estimates] = await Promise.all([
    measureRows(whole.pairs, wholeRows > 3 ? { columnRows } : {}),
    extra > 0 ? measureRows(sketches!.pairs, { sketches: true }) : undefined,
  ]);
  const count = wholeRows + extra;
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
  setRows(errors, 0, whole, sums, new Int32Array(wholeRows).fill(-1));
  if (estimates) setRows(errors, wholeRows, sketches!, estimates, twins!);
  return errors;
}

function countMissing(matches: Int32Array): number {
  let missing = 0;
  for (let row = 0; row < matches.length; row++) if (matches[row]! < 0) missing++;
  return missing;
}

/** Sets `errors` from entry `first` on, leaving out the rows that have a twin there already. */
function setRows(errors: RowErrors, first: number, keys: Keyed, sums: RowSums, twins: Int32Array): void {
  const { case: caseOf, position, error, gain, size, nonFinite } = errors;
  const { case: fromCase, position: fromPosition } = keys;
  const { golden: goldenSums, candidate: candidateSums, difference, nonFinite: flags } = sums;
  const usual = Math.sqrt(median(goldenSums));
  for (let row = 0, at = first; row < twins.length; row++) {
    if (twins[row]! >= 0) continue;
    const golden = Math.sqrt(goldenSums[row]!);
    const candidate = Math.sqrt(candidateSums[row]!);
    const scale = Math.max(golden, usual / 16) || candidate || 1;
    caseOf[at] = fromCase[row]!;
    position[at] = fromPosition[row]!;
    error[at] = Math.sqrt(difference[row]!) / scale;
    gain[at] = (candidate - golden) / scale;
    size[at] = Math.min(1, scale / usual);
    nonFinite[at++] = flags[row]!;
  }
}

function checkSketches(name: string, pairs: TensorPair[]): void {
  checkWidths(`the sketch of ${name}`, pairs);
  const width = rowWidth(pairs[0]!.golden);
  if (width < 2 || width > widestSketch)
    throw new GoldensError(`the sketch of ${name} has rows of ${width} values. Capture the run again.`);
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
