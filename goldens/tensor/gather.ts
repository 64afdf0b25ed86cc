import { readInto, withDescriptor } from "./file.ts";
import type { TensorSource } from "./tensor.ts";

/** `from` counts bytes in the storage, and `to` in the row-major result. */
interface Axis {
  size: number;
  from: number;
  to: number;
}

/** A block of values: where its first one lies, and the strides to the others. */
export interface Box {
  from: number;
  to: number;
  axes: Axis[];
}

const largestRead = 2 ** 22;
/** Below this, reading what lies between the values costs less than another system call. */
const freeRead = 2 ** 13;

const reach = ({ size, from }: Axis) => (size - 1) * from;
const spanOf = ({ axes }: Box, item: number) => axes.reduce((bytes, axis) => bytes + reach(axis), item);

/** The parts of a box that fall in the result's first `length` bytes. The box may stick out at either end. */
function clip({ from, to, axes: [axis, ...inner] }: Box, length: number): Box[] {
  if (!axis) return [{ from, to, axes: [] }];
  const boxes: Box[] = [];
  const last = Math.min(axis.size, (length - to) / axis.to);
  for (let index = Math.max(0, Math.floor(-to / axis.to)); index < last; ) {
    const entry = { from: from + index * axis.from, to: to + index * axis.to };
    const size = entry.to < 0 ? 0 : Math.floor(last) - index;
    if (size > 0) boxes.push({ ...entry, axes: [{ ...axis, size }, ...inner] });
    else boxes.push(...clip({ ...entry, axes: inner }, length));
    index += size || 1;
  }
  return boxes;
}

/** Halves a box until each part's span of the storage is worth reading at once. */
function split(box: Box, item: number, parts: Box[]): void {
  const { from, to, axes } = box;
  const wanted = axes.reduce((bytes, { size }) => bytes * size, item);
  if (spanOf(box, item) <= Math.min(largestRead, Math.max(freeRead, 8 * wanted))) {
    parts.push(box);
    return;
  }
  const widest = axes.reduce((a, b) => (reach(b) > reach(a) ? b : a));
  const half = Math.floor(widest.size / 2);
  const resized = (size: number) =>
    axes.map((axis) => (axis === widest ? { size, from: axis.from, to: axis.to } : axis));
  split({ from, to, axes: resized(half) }, item, parts);
  split({ from: from + half * widest.from, to: to + half * widest.to, axes: resized(widest.size - half) }, item, parts);
}

type Words = Uint8Array | Uint16Array | Uint32Array;

/** `axes` count words here. */
function copy(source: Words, from: number, target: Words, to: number, axes: Axis[], depth: number): void {
  const { size, from: fromStep, to: toStep } = axes[depth]!;
  if (depth + 1 < axes.length)
    for (let index = 0; index < size; index++)
      copy(source, from + index * fromStep, target, to + index * toStep, axes, depth + 1);
  else if (fromStep === 1 && toStep === 1 && size > 32) target.set(source.subarray(from, from + size), to);
  else for (let index = 0; index < size; index++) target[to + index * toStep] = source[from + index * fromStep]!;
}

/** Fills `target`, which has a buffer of its own, with the values of `whole` that fall in it. Each is `item` bytes. */
export async function gather(source: TensorSource, target: Uint8Array, whole: Box, item: number): Promise<void> {
  const parts: Box[] = [];
  for (const box of clip(whole, target.length)) split(box, item, parts);
  const word = [4, 2].find((size) => item % size === 0 && whole.axes.every(({ from }) => from % size === 0)) ?? 1;
  const scratch = new Uint8Array(parts.reduce((most, part) => Math.max(most, spanOf(part, item)), 0));
  const Type = word === 4 ? Uint32Array : word === 2 ? Uint16Array : Uint8Array;
  const [read, written] = [new Type(scratch.buffer), new Type(target.buffer as ArrayBuffer)];
  const place = ({ to, axes }: Box) => {
    const inWords = [...axes, { size: item / word, from: word, to: word }]
      .filter(({ size }) => size > 1)
      .map(({ size, from, to }) => ({ size, from: from / word, to: to / word }));
    copy(read, 0, written, to / word, inWords.length > 0 ? inWords : [{ size: 1, from: 1, to: 1 }], 0);
  };

  if (typeof source === "function")
    for (const part of parts) {
      scratch.set(await source(part.from, part.from + spanOf(part, item)));
      place(part);
    }
  else
    withDescriptor(source.path, (descriptor) => {
      for (const part of parts) {
        readInto(descriptor, scratch.subarray(0, spanOf(part, item)), source.offset + part.from);
        place(part);
      }
    });
}
