import { filledTensor, toFloat32 } from "./convert.ts";
import { dtypeBytes } from "./dtype.ts";
import { withLoops } from "./loops.ts";
import type { Tensor } from "./tensor.ts";
import { copyBytes } from "./values.ts";

/** Adds tensors of one float dtype and shape in float32, as they are read. A sum of bf16 is rounded back to bf16. */
export function sumTensors(given: Tensor[]): Tensor {
  const dtype = given[0]!.dtype === "BF16" ? "BF16" : "F32";
  const parts = given.map((part) => (part.dtype === dtype ? part : toFloat32(part)));
  return filledTensor(dtype, parts[0]!.shape, (first, count, bytes) => {
    const partAt = 16 * Math.ceil(count / 4);
    return withLoops(2 * partAt, async (loops, memory) => {
      memory.fill(0, 0, partAt);
      for (const part of parts) {
        await copyBytes(part, first * dtypeBytes[dtype], memory.subarray(partAt, partAt + bytes.length));
        loops[`add${dtype}`](partAt, 0, count);
      }
      if (dtype === "BF16") loops.roundToBF16(0, count);
      bytes.set(memory.subarray(0, bytes.length));
    });
  });
}
