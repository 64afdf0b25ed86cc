import { median, quantile } from "../../harness/select.ts";

export { median, quantile } from "../../harness/select.ts";

/** Of these rows only. They are in order, and none comes twice. */
export function quantileAt(values: Float32Array, rows: Int32Array, share: number): number {
  return quantile(rows.length === values.length ? values : pick(values, rows), share);
}

export function mean(values: ArrayLike<number>): number {
  let sum = 0;
  for (let at = 0; at < values.length; at++) sum += values[at]!;
  return sum / Math.max(1, values.length);
}

/** Of the values that are not NaN, and at least 0. */
export function largest(values: ArrayLike<number>): number {
  let most = 0;
  for (let at = 0; at < values.length; at++) if (values[at]! > most) most = values[at]!;
  return most;
}

export function rowsWhere(count: number, test: (row: number) => unknown): Int32Array {
  const rows = new Int32Array(count);
  let found = 0;
  for (let row = 0; row < count; row++) if (test(row)) rows[found++] = row;
  return rows.subarray(0, found);
}

/** A typed array's own `filter` takes five times as long. */
export function keep(rows: Int32Array, test: (row: number) => boolean): Int32Array {
  const kept = new Int32Array(rows.length);
  let found = 0;
  for (let at = 0; at < rows.length; at++) if (test(rows[at]!)) kept[found++] = rows[at]!;
  return kept.subarray(0, found);
}

export function pick(values: ArrayLike<number>, rows: Int32Array): Float32Array {
  const picked = new Float32Array(rows.length);
  for (let at = 0; at < rows.length; at++) picked[at] = values[rows[at]!]!;
  return picked;
}

/** The first of these rows whose value is furthest from zero, or -1 without any. */
export function worstRow(values: Float32Array, rows: Int32Array): number {
  let [worst, most] = [-1, -1];
  for (let at = 0; at < rows.length; at++) {
    const value = Math.abs(values[rows[at]!]!);
    if (!(value > most)) continue;
    worst = rows[at]!;
    most = value;
  }
  return worst;
}

/** How many entries have any of these bits. */
export function countFlagged(flags: Uint8Array, bits: number): number {
  let flagged = 0;
  for (let row = 0; row < flags.length; row++) if (flags[row]! & bits) flagged++;
  return flagged;
}

/** A normal sample's standard deviation, from its median deviation. */
export function deviation(values: Float64Array): number {
  const usual = median(values);
  return 1.4826 * median(values.map((value) => Math.abs(value - usual)));
}
