import { byteLength, type Tensor } from "./tensor.ts";
import { copyBytes } from "./values.ts";

/** The last of the rising `starts` that is at most `offset`. */
function partAt(starts: number[], offset: number): number {
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (starts[middle]! <= offset) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Joins tensors of one dtype and row shape along the first axis, without reading them. */
export function concatRows(parts: readonly Tensor[]): Tensor {
  if (parts.length === 1) return parts[0]!;
  const { dtype, shape } = parts[0]!;
  const starts = [0];
  for (const part of parts) starts.push(starts.at(-1)! + byteLength(part));
  return {
    dtype,
    shape: [parts.reduce((rows, part) => rows + part.shape[0]!, 0), ...shape.slice(1)],
    source: async (start, end, bytes = Buffer.allocUnsafeSlow(end - start)) => {
      for (let at = partAt(starts, start); starts[at]! < end; at++) {
        const first = Math.max(start, starts[at]!);
        await copyBytes(parts[at]!, first - starts[at]!, bytes.subarray(first - start, starts[at + 1]! - start));
      }
      return bytes;
    },
  };
}
