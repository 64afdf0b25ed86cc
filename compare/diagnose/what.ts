import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { count, numbered, percent, ranges } from "../../harness/format.ts";
import type { Limits } from "../judge/limits.ts";
import { arePermuted, measureColumns, pickRows, type RowValues, readRow, widestRow } from "../measure/columns.ts";
import { largest, median, pick, quantile, rowsWhere } from "../measure/statistics.ts";
import type { Clause, Split } from "./split.ts";

/** The wrong rows, and the values of one of them. */
interface Symptoms extends Split {
  /** The error that rounding explains. */
  noise: number;
  /** Each column's error, in some of the wrong rows. */
  columns: Float64Array;
  values?: RowValues;
}

/** The first that recognises the error names it. */
const recognisers: ((symptoms: Symptoms) => Clause | undefined)[] = [zero, gain, permuted, columns, lostPrecision];

/** More rows would tell no more. */
const rowsToRead = 64;

/** Says what the error within the wrong rows looks like, where the data shows it. */
export async function what(split: Split, limits: Limits): Promise<Clause | undefined> {
  const { sample, bad } = split;
  const whole = bad.filter((row) => row < sample.wholeRows);
  const step = Math.ceil(whole.length / rowsToRead);
  const spread = whole.filter((_, at) => at % step === 0);
  const rows = pickRows(sample.pairs, spread).filter(({ golden }) => rowWidth(golden) <= widestRow);
  const values = rows.length > 0 ? await readRow(rows, rows.length >> 1) : undefined;
  const symptoms = { ...split, noise: limits.typical.value, columns: await measureColumns(rows), values };
  return recognisers.map((recognise) => recognise(symptoms)).find(Boolean);
}

function zero({ values }: Symptoms): Clause | undefined {
  return values?.candidate.every((value) => value === 0) ? { pattern: "zero", text: "zeros" } : undefined;
}

/** A gain where most of the error lies along the golden row, and the rows still point the same way. */
function gain({ sample, bad, noise }: Symptoms): Clause | undefined {
  const whole = bad.filter((row) => row < sample.wholeRows);
  const rows = whole.length > 0 ? whole : bad;
  const [errors, lengths] = [pick(sample.error, rows), pick(sample.gain, rows).map((change) => 1 + change)];
  const slopes = lengths.map((length, at) => (length ** 2 + 1 - errors[at]! ** 2) / 2);
  const slope = median(slopes);
  const along = median(slopes.map((own, at) => Math.abs(own - 1) / errors[at]!));
  const sameWay = median(slopes.map((own, at) => Math.abs(own) / lengths[at]!)) > 0.9;
  const [low, high] = [quantile(slopes, 0.1), quantile(slopes, 0.9)];
  const oneSided = low > 1 || high < 1;
  const rest = median(errors) * Math.sqrt(Math.max(0, 1 - along ** 2));
  if (!sameWay || !oneSided || along < (rest <= noise ? 0.4 : 0.9)) return undefined;
  const digits = Math.abs(slope - 1) < 0.1 ? 3 : 2;
  const [usual, spread] = [slope.toFixed(digits), `${low.toFixed(digits)} to ${high.toFixed(digits)}`];
  const steady = high - low < Math.abs(slope - 1) / 2;
  return { pattern: "gain", text: `a gain of ${steady ? usual : `about ${usual} (${spread})`}` };
}

function permuted({ values }: Symptoms): Clause | undefined {
  return values && arePermuted(values)
    ? { pattern: "permuted-columns", text: "the right values in permuted columns" }
    : undefined;
}

function columns({ columns: errors }: Symptoms): Clause | undefined {
  const cut = Math.max(6 * quantile(errors, 0.25), largest(errors) / 20);
  const wrong = rowsWhere(errors.length, (column) => errors[column]! > cut);
  const squares = (values: ArrayLike<number>) => Array.from(values).reduce((sum, value) => sum + value ** 2, 0);
  if (wrong.length === 0 || squares(pick(errors, wrong)) < 0.8 * squares(errors)) return undefined;
  const text =
    ranges(wrong).length < 40
      ? numbered("column", wrong)
      : `${count(wrong.length, "column")} (${percent(wrong.length / errors.length)})`;
  return { pattern: "columns", text: `an error in ${text}` };
}

/** Coarser rounding leaves fewer different magnitudes in a row, whatever scale it was rounded at. */
function lostPrecision({ values }: Symptoms): Clause | undefined {
  if (!values) return undefined;
  const magnitudes = (row: Float64Array) => new Set(row.map(Math.abs)).size;
  const [ours, theirs] = [magnitudes(values.golden), magnitudes(values.candidate)];
  return theirs < 0.6 * ours
    ? { pattern: "lost-precision", text: `lost precision (a row holds ${theirs} different magnitudes, not ${ours})` }
    : undefined;
}
