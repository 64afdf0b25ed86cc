// Loops over rows are written out, here and in the judge: a typed array's own `map`, `filter` and `reduce`, and
// `for … of`, take five to ten times as long, and a golden has millions of rows.

const usualSample = 1024;
const sample = new Float64Array(usualSample);

/** Long arrays are sampled at a step that no page size divides. */
function stepFor(length: number, sampleSize: number): number {
  return length > sampleSize ? Math.ceil(length / sampleSize) | 1 : 1;
}

/** Of the finite values, or 0 without any. */
export function quantile(values: ArrayLike<number>, share: number, sampleSize = usualSample): number {
  const step = stepFor(values.length, sampleSize);
  const taken = sampleSize > usualSample ? new Float64Array(Math.ceil(values.length / step)) : sample;
  let count = 0;
  for (let at = 0; at < values.length; at += step) if (Number.isFinite(values[at])) taken[count++] = values[at]!;
  return select(taken, count, share);
}

/** The same, of these rows only. */
export function quantileAt(values: Float32Array, rows: Int32Array, share: number): number {
  const step = stepFor(rows.length, usualSample);
  let count = 0;
  for (let at = 0; at < rows.length; at += step) {
    const value = values[rows[at]!]!;
    if (Number.isFinite(value)) sample[count++] = value;
  }
  return select(sample, count, share);
}

/** The value that sorting the first `count` would put at this share of them, by Hoare's selection. */
function select(values: Float64Array, count: number, share: number): number {
  if (count === 0) return 0;
  const rank = Math.round((count - 1) * share);
  let low = 0;
  let high = count - 1;
  while (low < high) {
    const pivot = values[rank]!;
    let left = low;
    let right = high;
    while (left <= right) {
      while (values[left]! < pivot) left++;
      while (values[right]! > pivot) right--;
      if (left > right) break;
      const held = values[left]!;
      values[left++] = values[right]!;
      values[right--] = held;
    }
    if (right < rank) low = left;
    if (rank < left) high = right;
  }
  return values[rank]!;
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

/** The same for integers, apart so that V8 compiles each loop for one kind of array. */
export function largestInt(values: Int32Array): number {
  let most = 0;
  for (let at = 0; at < values.length; at++) if (values[at]! > most) most = values[at]!;
  return most;
}

/** The first of these rows with the largest value, or -1 without any. */
export function worstRow(values: Float32Array, rows: Int32Array): number {
  let worst = -1;
  let most = -Infinity;
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at]!;
    if (!(values[row]! > most)) continue;
    worst = row;
    most = values[row]!;
  }
  return worst;
}

/** How many entries have any of these bits. */
export function countFlagged(flags: Uint8Array, bits = 0xff): number {
  let flagged = 0;
  for (let row = 0; row < flags.length; row++) if (flags[row]! & bits) flagged++;
  return flagged;
}

export function rowsWhere(count: number, test: (row: number) => unknown): Int32Array {
  const rows = new Int32Array(count);
  let found = 0;
  for (let row = 0; row < count; row++) if (test(row)) rows[found++] = row;
  return rows.subarray(0, found);
}

export function pick(values: ArrayLike<number>, rows: Int32Array): Float32Array {
  const picked = new Float32Array(rows.length);
  for (let at = 0; at < rows.length; at++) picked[at] = values[rows[at]!]!;
  return picked;
}
