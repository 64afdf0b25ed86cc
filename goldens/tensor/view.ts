import { type Dtype, dtypeBytes } from "./dtype.ts";
import { gather } from "./gather.ts";
import { byteLength, sliceRows, type Tensor, type TensorSource } from "./tensor.ts";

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

/** Row-major, little-endian data keeps its place in the file; anything else is rearranged as it is read. */
export function tensorFromView(source: TensorSource, view: View): Tensor {
  const { dtype, shape, strides, offset, bigEndian } = view;
  const storage: Tensor = { dtype: "U8", shape: [viewEnd(view)], source };
  const item = dtypeBytes[dtype];
  const dense = rowMajorStrides(shape, item);
  const inPlace = !bigEndian && shape.every((size, axis) => size === 1 || strides[axis] === dense[axis]);
  if (byteLength(view) === 0) return { dtype, shape, source: async () => new Uint8Array() };
  if (inPlace) return { dtype, shape, source: sliceRows(storage, offset, viewEnd(view)).source };

  const axes = shape.map((size, axis) => ({ size, from: strides[axis]!, to: dense[axis]! }));
  const whole = { from: offset, to: 0, axes: axes.filter(({ size }) => size > 1) };
  const rearranged = async (start: number, end: number) => {
    const first = start - (start % item);
    const bytes = Buffer.allocUnsafeSlow(Math.ceil(end / item) * item - first);
    if (bytes.length > 0) await gather(source, bytes, { ...whole, to: -first }, item);
    if (bigEndian && item > 1) bytes[`swap${(8 * item) as 16 | 32 | 64}`]();
    return bytes.subarray(start - first, end - first);
  };
  return { dtype, shape, source: rearranged };
}
