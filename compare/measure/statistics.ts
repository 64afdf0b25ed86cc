import { select } from "../../harness/select.ts";

const usualSample = 1024;
const sample = new Float64Array(usualSample);

/** Long arrays are sampled at a step that no page size divides. */
function stepFor(length: number, sampleSize: number): number {
  return length > sampleSize ? Math.ceil(length / sampleSize) | 1 : 1;
}

/** Of the finite values, or 0 without any. */
export function quantile(values: ArrayLike<number>, share: number, sampleSize = usualSample): number {
  const step = stepFor(values.length, Math.min(sampleSize, usualSample));
  let count = 0;
  for (let at = 0; at < values.length; at += step) if (Number.isFinite(values[at])) sample[count++] = values[at]!;
  return ofSample(count, share);
}

/** The same, of these rows only. */
export function quantileAt(values: Float32Array, rows: Int32Array, share: number): number {
  const step = stepFor(rows.length, usualSample);
  let count = 0;
  for (let at = 0; at < rows.length; at += step) {
    const value = values[rows[at]!]!;
    if (Number.isFinite(value)) sample[count++] = value;
  }
  return ofSample(count, share);
}

/** The values that `quantileAt` looks at, for several quantiles of one sample. */
export function sampleAt(values: Float32Array, rows: Int32Array): Float32Array {
  const step = stepFor(rows.length, usualSample);
  const sampled = new Float32Array(Math.ceil(rows.length / step));
  for (let at = 0; at < sampled.length; at++) sampled[at] = values[rows[at * step]!]!;
  return sampled;
}

function ofSample(count: number, share: number): number {
  return count === 0 ? 0 : select(sample, count, Math.round((count - 1) * share));
}

export function median(values: ArrayLike<number>, sampleSize?: number): number {
  return quantile(values, 0.5, sampleSize);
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
