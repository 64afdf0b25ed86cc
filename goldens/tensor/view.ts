import { type Dtype, dtypeBytes } from "./dtype.ts";
import { byteLength, sliceRows, type Tensor, type TensorSource } from "./tensor.ts";
import { readBytes } from "./values.ts";

/** Where values lie in a run of bytes. The offset and the strides count bytes. */
export interface View {
  dtype: Dtype;
  shape: readonly number[];
  strides: readonly number[];
  offset: number;
  bigEndian?: boolean;
}

interface Axis {
  size: number;
  /** Byte strides in the storage and in the result. */
  from: number;
  to: number;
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

const reach = ({ size, from }: Axis) => (size - 1) * from;

function copyBox(source: Uint8Array, from: number, target: Uint8Array, to: number, axes: Axis[], run: number): void {
  const [axis = { size: 1, from: 0, to: 0 }, ...inner] = axes;
  for (let index = 0; index < axis.size; index++, from += axis.from, to += axis.to) {
    if (inner.length > 0) copyBox(source, from, target, to, inner, run);
    else if (run > 64) target.set(source.subarray(from, from + run), to);
    else for (let byte = 0; byte < run; byte++) target[to + byte] = source[from + byte]!;
  }
}

/** Makes ranges of a strided view, halving each box of values until its span of the storage is small or dense. */
function gatherer(storage: Tensor, { dtype, shape, strides, offset, bigEndian }: View) {
  const item: number = dtypeBytes[dtype];
  const dense = rowMajorStrides(shape, item);
  const viewAxes = shape
    .map((size, axis) => ({ size, from: strides[axis]!, to: dense[axis]! }))
    .filter(({ size }) => size > 1);

  async function readBox(target: Uint8Array, to: number, from: number, axes: Axis[]): Promise<void> {
    const span = axes.reduce((bytes, axis) => bytes + reach(axis), item);
    const wanted = axes.reduce((bytes, { size }) => bytes * size, item);
    if (span > 2 ** 23 || span > Math.max(2 ** 15, 8 * wanted)) {
      const widest = axes.reduce((a, b) => (reach(b) > reach(a) ? b : a));
      const half = Math.floor(widest.size / 2);
      const resized = (size: number) => axes.map((axis) => (axis === widest ? { ...axis, size } : axis));
      await readBox(target, to, from, resized(half));
      return readBox(target, to + half * widest.to, from + half * widest.from, resized(widest.size - half));
    }
    const outer = [...axes];
    let run = item;
    while (outer.at(-1)?.from === run && outer.at(-1)?.to === run) run *= outer.pop()!.size;
    copyBox(await readBytes(storage, from, from + span), 0, target, to, outer, run);
  }

  /** `to` is where the entry that `axes` spans begins in `target`; it may stick out at either end. */
  async function readEntry(target: Uint8Array, to: number, from: number, [axis, ...inner]: Axis[]): Promise<void> {
    if (!axis) return readBox(target, to, from, []);
    const last = Math.min(axis.size, (target.length - to) / axis.to);
    for (let index = Math.max(0, Math.floor(-to / axis.to)); index < last; ) {
      const start = to + index * axis.to;
      const size = start < 0 ? 0 : Math.floor(last) - index;
      if (size > 0) await readBox(target, start, from + index * axis.from, [{ ...axis, size }, ...inner]);
      else await readEntry(target, start, from + index * axis.from, inner);
      index += size || 1;
    }
  }

  return async (start: number, end: number) => {
    const first = start - (start % item);
    const bytes = Buffer.allocUnsafeSlow(Math.ceil(end / item) * item - first);
    if (bytes.length > 0) await readEntry(bytes, -first, offset, viewAxes);
    if (bigEndian && item > 1) bytes[`swap${(8 * item) as 16 | 32 | 64}`]();
    return bytes.subarray(start - first, end - first);
  };
}

/** Row-major, little-endian data keeps its place in the file; anything else is rearranged as it is read. */
export function tensorFromView(source: TensorSource, view: View): Tensor {
  const { dtype, shape, strides, offset, bigEndian } = view;
  const storage: Tensor = { dtype: "U8", shape: [viewEnd(view)], source };
  const dense = rowMajorStrides(shape, dtypeBytes[dtype]);
  const inPlace = !bigEndian && shape.every((size, axis) => size === 1 || strides[axis] === dense[axis]);
  if (byteLength(view) === 0) return { dtype, shape, source: async () => new Uint8Array() };
  return { dtype, shape, source: inPlace ? sliceRows(storage, offset, viewEnd(view)).source : gatherer(storage, view) };
}
