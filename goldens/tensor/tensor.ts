import { type Dtype, dtypeBytes } from "./dtype.ts";

/** Row-major, little-endian values. Nothing is read until it is needed. */
export interface Tensor {
  dtype: Dtype;
  shape: readonly number[];
  source: TensorSource;
}

/** Bytes as they lie in a file, or a function that makes a range of them (from memory, a strided view, a zip). */
export type TensorSource = { path: string; offset: number } | ((start: number, end: number) => Promise<Uint8Array>);

export function elementCount(shape: readonly number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

export function byteLength({ dtype, shape }: Pick<Tensor, "dtype" | "shape">): number {
  return elementCount(shape) * dtypeBytes[dtype];
}

/** The number of values in one entry of the first axis. */
export function rowWidth({ shape }: Tensor): number {
  return elementCount(shape.slice(1));
}

export function tensorFromBytes(dtype: Dtype, shape: readonly number[], bytes: Uint8Array): Tensor {
  return { dtype, shape, source: async (start, end) => bytes.subarray(start, end) };
}

/** Entries `from` up to `to` of the first axis. */
export function sliceRows(tensor: Tensor, from: number, to: number): Tensor {
  const { dtype, shape, source } = tensor;
  const skip = from * rowWidth(tensor) * dtypeBytes[dtype];
  return {
    dtype,
    shape: [to - from, ...shape.slice(1)],
    source:
      typeof source === "function"
        ? (start, end) => source(skip + start, skip + end)
        : { path: source.path, offset: source.offset + skip },
  };
}
