import { rowWidth, sliceRows } from "../../goldens/tensor/tensor.ts";
import { readValues } from "../../goldens/tensor/values.ts";
import { startsOf } from "../align/keys.ts";
import { layout } from "../judge/policy.ts";
import { measureRows, type RowSums, type TensorPair } from "../kernel/measure-rows.ts";
import { mean } from "./statistics.ts";

/** Each column's difference over its own size, or the mean column's if that is larger. */
export function columnErrors({ golden, difference }: NonNullable<RowSums["columns"]>): Float64Array {
  const [usual, errors] = [mean(golden) || 1, new Float64Array(golden.length)];
  for (let at = 0; at < errors.length; at++) errors[at] = Math.sqrt(difference[at]! / Math.max(golden[at]!, usual));
  return errors;
}

/** Single rows, numbered through all pairs and given in ascending order. */
export function pickRows(pairs: TensorPair[], rows: Int32Array): TensorPair[] {
  let [pair, first] = [0, 0];
  return Array.from(rows, (row) => {
    while (row >= first + pairs[pair]!.golden.shape[0]!) first += pairs[pair++]!.golden.shape[0]!;
    const slice = (side: keyof TensorPair) => sliceRows(pairs[pair]![side], row - first, row - first + 1);
    return { golden: slice("golden"), candidate: slice("candidate") };
  });
}

/** Each column's error in these single rows. */
export async function measureColumns(rows: TensorPair[]): Promise<Float64Array> {
  const { columns } = await measureRows(rows, { columnRows: new Uint8Array(rows.length).fill(1) });
  return columnErrors(columns!);
}

/** One side's values in all pairs, end to end. Only for narrow rows. */
export async function readSide(pairs: TensorPair[], side: keyof TensorPair): Promise<Float64Array> {
  const parts = await Promise.all(pairs.map((pair) => readValues(pair[side])));
  const starts = startsOf(parts.map(({ length }) => length));
  const values = new Float64Array(starts.at(-1)!);
  for (const [at, part] of parts.entries()) values.set(part, starts[at]);
  return values;
}

export type RowValues = Record<keyof TensorPair, Float64Array>;

/** More values of one row would tell no more. */
export const widestRow = 2 ** 20;

export async function readRow(pairs: TensorPair[], row: number): Promise<RowValues | undefined> {
  const [pair] = pickRows(pairs, Int32Array.of(row));
  if (rowWidth(pair!.golden) > widestRow) return undefined;
  return { golden: await readValues(pair!.golden), candidate: await readValues(pair!.candidate) };
}

/** Whether a row holds the right values in another order. */
export function arePermuted({ golden, candidate }: RowValues): boolean {
  const apart = (a: Float64Array, b: Float64Array) =>
    Math.sqrt(a.reduce((sum, value, at) => sum + (value - b[at]!) ** 2, 0));
  const { error, sorted, byWidth } = layout.permuted;
  const length = apart(golden, new Float64Array(golden.length));
  return (
    apart(golden, candidate) > error * length &&
    apart(golden.toSorted(), candidate.toSorted()) < Math.min(sorted, byWidth / Math.sqrt(golden.length)) * length
  );
}
