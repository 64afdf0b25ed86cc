import { byteLength, type Tensor } from "./tensor.ts";
import { readBytes } from "./values.ts";

/** Joins tensors of one dtype and row shape along the first axis, without reading them. */
export function concatRows(parts: readonly Tensor[]): Tensor {
  const { dtype, shape } = parts[0]!;
  return {
    dtype,
    shape: [parts.reduce((rows, part) => rows + part.shape[0]!, 0), ...shape.slice(1)],
    source: async (start, end) => {
      const pieces: Uint8Array[] = [];
      let offset = 0;
      for (const part of parts) {
        const length = byteLength(part);
        if (offset < end && offset + length > start)
          pieces.push(await readBytes(part, Math.max(0, start - offset), Math.min(length, end - offset)));
        offset += length;
      }
      return Buffer.concat(pieces);
    },
  };
}
