/** The value that sorting the first `count` would put at `rank`, by Hoare's selection. None before it is larger. */
export function select(values: Float64Array, count: number, rank: number): number {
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

let scratch = new Float64Array(256);

/** The exact median of the values from `from` up to `to`. Ignores NaN, and is NaN where nothing is left. */
export function median(values: ArrayLike<number>, from = 0, to = values.length): number {
  if (scratch.length < to - from) scratch = new Float64Array(to - from);
  const count = copyNumbers(values, from, to, scratch);
  if (count === 0) return Number.NaN;
  const upper = select(scratch, count, count >> 1);
  return count % 2 === 1 ? upper : (largestOf(scratch, count >> 1) + upper) / 2;
}

// A long loop is compiled while it runs, before the code after it has run once. So each has a function of its own.
function copyNumbers(values: ArrayLike<number>, from: number, to: number, into: Float64Array): number {
  let count = 0;
  for (let at = from; at < to; at++) if (!Number.isNaN(values[at])) into[count++] = values[at]!;
  return count;
}

function largestOf(values: Float64Array, count: number): number {
  let largest = -Infinity;
  for (let at = 0; at < count; at++) if (values[at]! > largest) largest = values[at]!;
  return largest;
}
