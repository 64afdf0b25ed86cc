import { lastStartingBy } from "../../harness/search.ts";
import { byteLength, type Tensor } from "./tensor.ts";
import { copyBytes } from "./values.ts";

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
      for (let at = lastStartingBy(starts, start, Number); starts[at]! < end; at++) {
        const first = Math.max(start, starts[at]!);
        await copyBytes(parts[at]!, first - starts[at]!, bytes.subarray(first - start, starts[at + 1]! - start));
      }
      return bytes;
    },
  };
}
