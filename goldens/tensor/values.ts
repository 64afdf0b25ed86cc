import { decodeNative, decodeValues } from "./decode.ts";
import type { Dtype } from "./dtype.ts";
import { readRange } from "./file.ts";
import { byteLength, type Tensor, tensorFromBytes } from "./tensor.ts";

export { decodeValues };

const chunkBytes = 2 ** 22;

/** All of a tensor's bytes, or a range of them. They may be shared with the source, so leave them unchanged. */
export async function readBytes(
  tensor: Tensor,
  start = 0,
  end = byteLength(tensor),
  room?: Uint8Array,
): Promise<Uint8Array> {
  const { source } = tensor;
  if (typeof source === "function") return source(start, end, room);
  return readRange(source.path, source.offset + start, end - start, room);
}

/** Fills `target` with a tensor's bytes from `start` on. */
export async function copyBytes(tensor: Tensor, start: number, target: Uint8Array): Promise<void> {
  const bytes = await readBytes(tensor, start, start + target.length, target);
  if (bytes !== target) target.set(bytes);
}

/** A tensor's bytes in pieces of a few megabytes, each a whole number of values. */
export async function* readChunks(tensor: Tensor): AsyncGenerator<Uint8Array> {
  const length = byteLength(tensor);
  for (let start = 0; start < length; start += chunkBytes)
    yield await readBytes(tensor, start, Math.min(length, start + chunkBytes));
}

export async function readValues(tensor: Tensor): Promise<Float64Array> {
  return decodeValues(tensor.dtype, await readBytes(tensor));
}

export async function readInts(tensor: Tensor): Promise<Int32Array> {
  return new Int32Array(await readNative(tensor));
}

/** The same for integers that are only looked at: int32 is not copied. */
export async function viewInts(tensor: Tensor): Promise<Int32Array> {
  const values = await readNative(tensor);
  return values instanceof Int32Array ? values : new Int32Array(values);
}

/** Values that are only looked at, with no copy to float64. */
export async function readNative(tensor: Tensor): Promise<ArrayLike<number>> {
  return decodeNative(tensor.dtype, await readBytes(tensor));
}

const arrayTypes = [
  [Float64Array, "F64"],
  [Float32Array, "F32"],
  [BigInt64Array, "I64"],
  [Int32Array, "I32"],
  [Int16Array, "I16"],
  [Int8Array, "I8"],
  [BigUint64Array, "U64"],
  [Uint32Array, "U32"],
  [Uint16Array, "U16"],
  [Uint8Array, "U8"],
] as const satisfies [unknown, Dtype][];

export type NumberArray = (typeof arrayTypes)[number][0]["prototype"];

/** A tensor that shares the array's memory. */
export function tensorFromArray(array: NumberArray, shape: readonly number[] = [array.length]): Tensor {
  const [, dtype] = arrayTypes.find(([type]) => array instanceof type)!;
  return tensorFromBytes(dtype, shape, new Uint8Array(array.buffer, array.byteOffset, array.byteLength));
}
