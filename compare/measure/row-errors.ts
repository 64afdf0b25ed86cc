import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { GoldensError } from "../../harness/errors.ts";
import { count } from "../../harness/format.ts";
import { type Keyed, matchRows } from "../align/keys.ts";
import type { Aligned } from "../align/rows.ts";
import { leastLength } from "../judge/policy.ts";
import { measureRows, nonFiniteFlags, type RowSums, type TensorPair } from "../kernel/measure-rows.ts";
import { columnErrors } from "./columns.ts";
import { withoutMask } from "./masks.ts";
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
  /** Whether every value on both sides is zero, or not finite on both. */
  blank: boolean;
  /** 1 for each whole row that is zero on both sides. Absent where the golden has no row of zeros. */
  zeros?: Uint8Array;
  /** The columns' errors, in a few of the whole rows. */
  columns?: Float64Array;
  /** The whole rows, for a closer look. */
  pairs: TensorPair[];
}

/** Enough to tell a column from its neighbours. They lie together, so that one of the kernel's tasks sums them. */
const columnSample = 12;
/** The probe's have 4 or 8 values, and the kernel takes each in one piece. */
const widestSketch = 1024;
const leastFloat = 2 ** -149;
/** Each takes about 100 bytes to judge. */
const mostRows = 50e6;

interface ErrorOptions {
  sketches?: Aligned;
  /** Says which whole rows are known to differ for another reason. */
  skipColumns?: (row: number) => boolean;
  /** Set where rows may hold a mask, which is left out of them: a huge value, or with `any` also an infinity. */
  masks?: "finite" | "any";
}

export async function measureErrors(
  name: string,
  whole: Aligned,
  { sketches, skipColumns, masks }: ErrorOptions = {},
): Promise<RowErrors> {
  checkWidths(name, whole.pairs);
  const wholeRows = whole.case.length;
  if (Math.max(wholeRows, sketches?.case.length ?? 0) > mostRows)
    throw new GoldensError(`${name} has over ${count(mostRows, "row")}, which is the limit. Compare it in parts.`);
  const columnRows = new Uint8Array(wholeRows);
  for (let row = wholeRows - 1, taken = 0; row >= 0 && taken < columnSample; row--) {
    columnRows[row] = Number(!skipColumns?.(row));
    taken += columnRows[row]!;
  }
  const onlySketched = sketches ? rowsLacking(sketches, whole) : new Int32Array();
  const extra = onlySketched.length;
  const sketchWidth = sketches?.pairs[0] ? rowWidth(sketches.pairs[0].golden) : 1;
  if (extra > 0) checkWidths(`the sketch of ${name}`, sketches!.pairs);
  if (extra > 0 && (sketchWidth < 2 || sketchWidth > widestSketch))
    throw new GoldensError(`the sketch of ${name} has rows of ${sketchWidth} values. Capture the run again.`);
  const byColumn = wholeRows > 3 ? columnRows : undefined;
  const [sums, estimates] = await Promise.all([
    measureRows(whole.pairs, { columnRows: byColumn }).then((all) =>
      masks ? withoutMask(whole.pairs, all, byColumn) : all,
    ),
    extra > 0 ? measureRows(sketches!.pairs, { sketches: true }) : undefined,
  ]);
  const rows = wholeRows + extra;
  const isZero = (flags: number, row: number) => Number(sums.golden[row] === 0 && sums.candidate[row] === 0 && !flags);
  const errors: RowErrors = {
    case: new Int32Array(rows),
    position: new Int32Array(rows),
    error: new Float32Array(rows),
    gain: new Float32Array(rows),
    size: new Float32Array(rows),
    nonFinite: new Uint8Array(rows),
    wholeRows,
    projections: sketchWidth - 1,
    blank:
      !sums.golden.some(Boolean) &&
      !sums.candidate.some(Boolean) &&
      !sums.nonFinite.some((flags) => flags & nonFiniteFlags.differ),
    zeros: sums.golden.includes(0) ? sums.nonFinite.map(isZero) : undefined,
    columns: sums.columns && columnErrors(sums.columns),
    pairs: whole.pairs,
  };
  errors.case.set(whole.case);
  errors.position.set(whole.position);
  // Equal infinities are a mask or an impossible token, and the rest of their row counts.
  const alike = masks === "any" && nonFiniteFlags.golden | nonFiniteFlags.candidate;
  errors.nonFinite.set(sums.nonFinite.map((flags) => (flags === alike ? 0 : flags)));
  setErrors(errors, 0, sums);
  if (sketches && estimates) {
    for (let at = 0; at < extra; at++) {
      errors.case[wholeRows + at] = sketches.case[onlySketched[at]!]!;
      errors.position[wholeRows + at] = sketches.position[onlySketched[at]!]!;
      errors.nonFinite[wholeRows + at] = estimates.nonFinite[onlySketched[at]!]!;
    }
    setErrors(errors, wholeRows, estimates, onlySketched);
  }
  return errors;
}

function rowsLacking(rows: Keyed, others: Keyed): Int32Array {
  const twins = matchRows(rows, others);
  return rowsWhere(twins.length, (row) => twins[row]! < 0);
}

/** Fills in the errors from `first` on, with those of these rows of the sums, or of all. */
function setErrors({ error, gain, size }: RowErrors, first: number, sums: RowSums, rows?: Int32Array): void {
  const { golden, candidate, difference } = sums;
  // Where most rows are zero, the others say what is usual.
  const usual = Math.sqrt(median(golden) || median(golden.filter((sum) => sum > 0)));
  for (let at = 0; at < (rows ?? golden).length; at++) {
    const row = rows ? rows[at]! : at;
    const ours = Math.sqrt(golden[row]!);
    const theirs = Math.sqrt(candidate[row]!);
    const scale = Math.max(ours, leastLength * usual) || theirs || 1;
    const relative = Math.sqrt(difference[row]!) / scale;
    // Sums that overflowed must not compare as small, nor a tiny difference as none.
    error[first + at] = Number.isNaN(relative) ? Infinity : Math.max(relative, difference[row] ? leastFloat : 0);
    gain[first + at] = (theirs - ours) / scale;
    size[first + at] = scale < usual ? scale / usual : 1;
  }
}

function checkWidths(name: string, pairs: TensorPair[]): void {
  const width = pairs[0] && rowWidth(pairs[0].golden);
  const odd = pairs
    .flatMap(({ golden, candidate }) => [golden, candidate])
    .find((tensor) => rowWidth(tensor) !== width);
  if (odd)
    throw new GoldensError(
      `${name} has rows of ${width} values and of ${rowWidth(odd)}. Are both runs of the same model, with one row a token and the values last, as in [tokens, hidden]?`,
    );
}
