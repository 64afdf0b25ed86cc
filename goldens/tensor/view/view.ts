import { filledTensor } from "../convert.ts";
import { type Dtype, dtypeBytes } from "../dtype.ts";
import { byteLength, skipBytes, type Tensor, type TensorSource } from "../tensor.ts";
import { copyBytes } from "../values.ts";
import { rearranged } from "./bands.ts";

/** Where values lie in a run of bytes. The offset and the strides count bytes. */
export interface View {
  dtype: Dtype;
  shape: readonly number[];
  strides: readonly number[];
  offset: number;
  bigEndian?: boolean;
}

export function rowMajorStrides(shape: readonly number[], itemBytes: number): number[] {
  const strides = shape.map(() => itemBytes);
  for (let axis = shape.length - 2; axis >= 0; axis--) strides[axis] = strides[axis + 1]! * shape[axis + 1]!;
  return strides;
}

/** The end of the last value that a view reaches. */
export function viewEnd({ dtype, shape, strides, offset }: View): number {
  if (shape.includes(0)) return 0;
  return shape.reduce((end, size, axis) => end + (size - 1) * strides[axis]!, offset + dtypeBytes[dtype]);
}

function swapBytes(tensor: Tensor): Tensor {
  const item = dtypeBytes[tensor.dtype];
  if (item === 1) return tensor;
  return filledTensor(tensor.dtype, tensor.shape, async (first, _, bytes) => {
    await copyBytes(tensor, first * item, bytes);
    Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)[`swap${(8 * item) as 16 | 32 | 64}`]();
  });
}

function rowMajorSource(source: TensorSource, view: View): TensorSource {
  const { dtype, shape, strides, offset } = view;
  const dense = rowMajorStrides(shape, dtypeBytes[dtype]);
  if (shape.every((size, axis) => size === 1 || strides[axis] === dense[axis])) return skipBytes(source, offset);
  const axes = shape.map((size, axis) => ({ size, from: strides[axis]!, to: dense[axis]! }));
  const whole = { from: offset, to: 0, axes: axes.filter(({ size }) => size > 1) };
  return rearranged(source, whole, dtypeBytes[dtype], byteLength(view));
}

/** Row-major, little-endian data keeps its place in the file; anything else is rearranged as it is read. */
export function tensorFromView(source: TensorSource, view: View): Tensor {
  const { dtype, shape } = view;
  if (shape.includes(0)) return { dtype, shape, source: async () => new Uint8Array() };
  const tensor = { dtype, shape, source: rowMajorSource(source, view) };
  return view.bigEndian ? swapBytes(tensor) : tensor;
}
