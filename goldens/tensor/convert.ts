import { decodeNative, decodeValues } from "./decode.ts";
import { dtypeBytes } from "./dtype.ts";
import type { Tensor } from "./tensor.ts";
import { readBytes } from "./values.ts";

export type WideDtype = "F32" | "BF16";

/** Rounds to nearest, ties to even, as torch does. */
export function encodeValues(dtype: WideDtype, values: ArrayLike<number>): Uint8Array {
  const floats = values instanceof Float32Array ? values : new Float32Array(values);
  if (dtype === "F32") return new Uint8Array(floats.buffer, floats.byteOffset, floats.byteLength);
  const words = new Uint32Array(floats.buffer, floats.byteOffset, floats.length);
  const codes = new Uint16Array(words.length);
  for (let index = 0; index < words.length; index++) {
    const word = words[index]!;
    codes[index] = Number.isNaN(floats[index]) ? 0x7fc0 : (word + 0x7fff + ((word >>> 16) & 1)) >>> 16;
  }
  return new Uint8Array(codes.buffer);
}

/** A tensor whose values are worked out a range at a time, as they are read. */
export function computedTensor(
  dtype: WideDtype,
  shape: readonly number[],
  compute: (first: number, last: number) => Promise<ArrayLike<number>>,
): Tensor {
  const item = dtypeBytes[dtype];
  const source = async (start: number, end: number) => {
    const bytes = encodeValues(dtype, await compute(Math.floor(start / item), Math.ceil(end / item)));
    return bytes.subarray(start % item, (start % item) + end - start);
  };
  return { dtype, shape, source };
}

/** Values `first` up to `last`, counted in row-major order. */
export async function readValueRange(tensor: Tensor, first: number, last: number): Promise<Float64Array> {
  const item = dtypeBytes[tensor.dtype];
  return decodeValues(tensor.dtype, await readBytes(tensor, first * item, last * item));
}

export function toFloat32(tensor: Tensor): Tensor {
  const item = dtypeBytes[tensor.dtype];
  const read = async (first: number, last: number) =>
    decodeNative(tensor.dtype, await readBytes(tensor, first * item, last * item));
  return computedTensor("F32", tensor.shape, read);
}
