/** The value that sorting the first `count` would put at `rank`, by Hoare's selection. None before it is larger. */
export function select(values: Float64Array, count: number, rank: number): number {
  let low = 0;
  let high = count - 1;
  // V8 compiles a long loop while it runs. A read after the loop would then throw later calls out of the compiled code.
  for (;;) {
    const pivot = values[rank]!;
    if (low >= high) return pivot;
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
}

let scratch = new Float64Array(1024);

/** Exact, of the finite values, or 0 without any. Between two values it lies in proportion. */
export function quantile(values: ArrayLike<number>, share: number): number {
  if (scratch.length < values.length) scratch = new Float64Array(values.length);
  const count = copyFinite(values, scratch);
  if (count === 0) return 0;
  const [place, rank] = [(count - 1) * share, Math.ceil((count - 1) * share)];
  const upper = select(scratch, count, rank);
  const lower = rank > place ? largestOf(scratch, rank) : upper;
  return lower === upper ? upper : (rank - place) * lower + (1 - rank + place) * upper;
}

export function median(values: ArrayLike<number>): number {
  return quantile(values, 0.5);
}

// A long loop is compiled while it runs, before the code after it has run once. So each has a function of its own.
function copyFinite(values: ArrayLike<number>, into: Float64Array): number {
  let count = 0;
  for (let at = 0; at < values.length; at++) if (Number.isFinite(values[at])) into[count++] = values[at]!;
  return count;
}

function largestOf(values: Float64Array, count: number): number {
  let largest = -Infinity;
  for (let at = 0; at < count; at++) if (values[at]! > largest) largest = values[at]!;
  return largest;
}
