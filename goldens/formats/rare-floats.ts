import { encodeValues, filledTensor } from "../tensor/convert.ts";
import { withLoops } from "../tensor/loops.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { copyBytes } from "../tensor/values.ts";

/** AMD's fp8 types have no infinity, and their one NaN takes the place of negative zero. */
const unsignedZero = (mantissaBits: number, bias: number) => (code: number) => {
  if (code === 128) return Number.NaN;
  const exponent = (code & 127) >> mantissaBits;
  const fraction = (code % 2 ** mantissaBits) / 2 ** mantissaBits;
  return (code > 128 ? -1 : 1) * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - bias);
};

/** One-byte floats that are read as bf16, which holds each of their values exactly. */
export const rareFloats = {
  F8_E4M3FNUZ: unsignedZero(3, 8),
  F8_E5M2FNUZ: unsignedZero(2, 16),
  F8_E8M0: (code: number) => (code === 255 ? Number.NaN : 2 ** (code - 127)),
};

export type RareFloat = keyof typeof rareFloats;

const tables: Partial<Record<RareFloat, Uint8Array>> = {};
const allCodes = Array.from({ length: 256 }, (_, code) => code);

export function widenRareFloat(type: RareFloat, codes: Tensor): Tensor {
  tables[type] ??= encodeValues("BF16", allCodes.map(rareFloats[type]));
  const table = tables[type];
  return filledTensor("BF16", codes.shape, (first, count, bytes) => {
    const padded = 4 * Math.ceil(count / 4);
    const [codesAt, valuesAt] = [table.length, table.length + padded];
    return withLoops(valuesAt + 2 * padded, async (loops, memory) => {
      memory.set(table);
      await copyBytes(codes, first, memory.subarray(codesAt, codesAt + count));
      loops.lookUp(0, codesAt, valuesAt, count);
      bytes.set(memory.subarray(valuesAt, valuesAt + bytes.length));
    });
  });
}
