import { decodeNative, decodeValues } from "./decode.ts";
import { type Dtype, dtypeBytes } from "./dtype.ts";
import type { Tensor } from "./tensor.ts";
import { readBytes } from "./values.ts";

/** Rounds to nearest, ties to even, as torch does. */
export function encodeValues(dtype: "F32" | "F16" | "BF16", values: ArrayLike<number>): Uint8Array {
  const floats = new Float32Array(values);
  if (dtype === "F32") return new Uint8Array(floats.buffer);
  if (dtype === "F16") return new Uint8Array(Uint16Array.from(floats, halfCode).buffer);
  const words = new Uint32Array(floats.buffer);
  const codes = new Uint16Array(words.length);
  for (let index = 0; index < words.length; index++) {
    const word = words[index]!;
    codes[index] = Number.isNaN(floats[index]) ? 0x7fc0 : (word + 0x7fff + ((word >>> 16) & 1)) >>> 16;
  }
  return new Uint8Array(codes.buffer);
}

function halfCode(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const size = Math.min(Math.abs(value), 2 ** 16);
  const exponent = Math.max(-14, Math.floor(Math.log2(size)));
  // A float64 as large as this has no fraction, so the sum is rounded to even.
  const steps = size * 2 ** (10 - exponent) + 2 ** 52 - 2 ** 52;
  return (1 / value < 0 || value < 0 ? 0x8000 : 0) + (exponent + 14) * 2 ** 10 + steps;
}

/** What is worked out at once stays in a core's cache. */
const valuesAtOnce = 2 ** 17;

/** A tensor that is made as it is read. `fill` writes the values from `first` on, to bytes that are aligned for them. */
export function filledTensor(
  dtype: Dtype,
  shape: readonly number[],
  fill: (first: number, count: number, bytes: Uint8Array) => Promise<unknown>,
): Tensor {
  const item = dtypeBytes[dtype];
  const source = async (start: number, end: number, room?: Uint8Array) => {
    const [first, last] = [Math.floor(start / item), Math.ceil(end / item)];
    const fits = room?.length === (last - first) * item && room.byteOffset % item === 0;
    const bytes = fits ? room : Buffer.allocUnsafeSlow((last - first) * item);
    for (let at = 0; at < last - first; at += valuesAtOnce) {
      const count = Math.min(valuesAtOnce, last - first - at);
      await fill(first + at, count, bytes.subarray(at * item, (at + count) * item));
    }
    return bytes.length === end - start ? bytes : bytes.subarray(start % item, (start % item) + end - start);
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
  return filledTensor("F32", tensor.shape, async (first, count, bytes) => {
    const stored = await readBytes(tensor, first * item, (first + count) * item);
    new Float32Array(bytes.buffer, bytes.byteOffset, count).set(decodeNative(tensor.dtype, stored));
  });
}
