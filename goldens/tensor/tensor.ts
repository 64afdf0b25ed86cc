import { type Dtype, dtypeBytes } from "./dtype.ts";

/** Row-major, little-endian values. Nothing is read until it is needed. */
export interface Tensor {
  dtype: Dtype;
  shape: readonly number[];
  source: TensorSource;
}

/**
 * Bytes as they lie in a file, or a function that makes a range of them (from memory, a strided view, a zip). It may
 * make them in `room`, which has their length: touching fresh memory costs more than the copy does.
 */
export type TensorSource =
  { path: string; offset: number } | ((start: number, end: number, room?: Uint8Array) => Promise<Uint8Array>);

export function elementCount(shape: readonly number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

export function byteLength({ dtype, shape }: Pick<Tensor, "dtype" | "shape">): number {
  return elementCount(shape) * dtypeBytes[dtype];
}

/** The number of values in one entry of the first axis. */
export function rowWidth({ shape }: Tensor): number {
  let width = 1;
  for (let axis = 1; axis < shape.length; axis++) width *= shape[axis]!;
  return width;
}

export function bytesSource(bytes: Uint8Array): TensorSource {
  return async (start, end) => (start === 0 && end === bytes.length ? bytes : bytes.subarray(start, end));
}

export function tensorFromBytes(dtype: Dtype, shape: readonly number[], bytes: Uint8Array): Tensor {
  return { dtype, shape, source: bytesSource(bytes) };
}

export function skipBytes(source: TensorSource, skip: number): TensorSource {
  if (skip === 0) return source;
  if (typeof source === "function") return (start, end, room) => source(skip + start, skip + end, room);
  return { path: source.path, offset: source.offset + skip };
}

/** Entries `from` up to `to` of the first axis. */
export function sliceRows(tensor: Tensor, from: number, to: number): Tensor {
  const { dtype, shape, source } = tensor;
  if (from === 0 && to === shape[0]) return tensor;
  const skip = from * rowWidth(tensor) * dtypeBytes[dtype];
  return { dtype, shape: [to - from, ...shape.slice(1)], source: skipBytes(source, skip) };
}
