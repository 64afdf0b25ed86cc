import { computedTensor, readValueRange } from "../tensor/convert.ts";
import type { Tensor } from "../tensor/tensor.ts";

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

export function widenRareFloat(type: RareFloat, codes: Tensor): Tensor {
  return computedTensor("BF16", codes.shape, async (first, last) => {
    const table = Float64Array.from({ length: 256 }, (_, code) => rareFloats[type](code));
    return (await readValueRange(codes, first, last)).map((code) => table[code]!);
  });
}
