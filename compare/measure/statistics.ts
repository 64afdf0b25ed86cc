/** Of the finite values, or 0 without any. Long arrays are sampled at a step that no page size divides. */
export function quantile(values: ArrayLike<number>, share: number, sampleSize = 1024): number {
  const step = values.length > sampleSize ? Math.ceil(values.length / sampleSize) | 1 : 1;
  const sample = new Float64Array(Math.ceil(values.length / step));
  let count = 0;
  for (let at = 0; at < values.length; at += step) if (Number.isFinite(values[at])) sample[count++] = values[at]!;
  return count === 0 ? 0 : select(sample, count, Math.round((count - 1) * share));
}

/** The value that sorting the first `count` would put at `rank`, by Hoare's selection. */
function select(values: Float64Array, count: number, rank: number): number {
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
