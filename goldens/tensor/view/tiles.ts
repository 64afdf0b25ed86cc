/** `from` counts bytes in the storage, and `to` in the row-major result. */
export interface Axis {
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

/** A box whose values are read into one small buffer, run after run. Its axes' `from` count bytes in that buffer. */
export interface Tile extends Omit<Box, "from"> {
  /** Where each run starts in the storage. */
  runs: number[];
  runBytes: number;
  /** From one run to the next in the buffer. */
  pitch: number;
}

/** A tile stays in a core's cache between its reads and its copy. */
export const tileBytes = 2 ** 19;
/** Below this, reading what lies between the values costs less than another system call. */
export const freeRead = 2 ** 12;
/** Runs that lay a power of two apart would compete for the same few lines of the cache. */
const padding = 64;

/** The parts of a box that fall in the result's first `length` bytes. The box may stick out at either end. */
function clip({ from, to, axes: [axis, ...inner] }: Box, length: number): Box[] {
  const boxes: Box[] = [];
  const last = Math.min(axis!.size, (length - to) / axis!.to);
  for (let index = Math.max(0, Math.floor(-to / axis!.to)); index < last; ) {
    const entry = { from: from + index * axis!.from, to: to + index * axis!.to };
    const size = entry.to < 0 ? 0 : Math.floor(last) - index;
    if (size > 0) boxes.push({ ...entry, axes: [{ ...axis!, size }, ...inner] });
    else boxes.push(...clip({ ...entry, axes: inner }, length));
    index += size || 1;
  }
  return boxes;
}

/** A run takes in the axes of the shortest strides, for as long as that reads little in vain. */
function* tilesOf({ from, to, axes }: Box, item: number): Generator<Tile> {
  const outer = axes.filter(({ size }) => size > 1).sort((a, b) => a.from - b.from);
  const widest = outer.at(-1)!;
  let [runBytes, wanted] = [item, item];
  while (outer[0] && outer[0].from <= Math.max(runBytes + freeRead, 4 * wanted)) {
    const axis = outer.shift()!;
    runBytes += (axis.size - 1) * axis.from;
    wanted *= axis.from > 0 ? axis.size : 1;
  }
  const pitch = runBytes + padding;
  if (outer.reduce((bytes, { size }) => bytes * size, pitch) > tileBytes) {
    const half = Math.floor(widest.size / 8) * 4 || Math.floor(widest.size / 2);
    const resized = (size: number) => axes.map((axis) => (axis === widest ? { ...axis, size } : axis));
    yield* tilesOf({ from, to, axes: resized(half) }, item);
    const rest = { from: from + half * widest.from, to: to + half * widest.to, axes: resized(widest.size - half) };
    return yield* tilesOf(rest, item);
  }
  const runs = [from];
  const packed = new Map<Axis, Axis>();
  for (const axis of outer) {
    const before = runs.length;
    packed.set(axis, { ...axis, from: before * pitch });
    for (let run = before; run < before * axis.size; run++) runs.push(runs[run - before]! + axis.from);
  }
  yield { to, axes: axes.map((axis) => packed.get(axis) ?? axis), runs, runBytes, pitch };
}

/** Plans the reading of the result's bytes from `start` up to `end`. Each value is `item` bytes, and none is cut. */
export function* planTiles(whole: Box, item: number, start: number, end: number): Generator<Tile> {
  for (const box of clip({ ...whole, to: -start }, end - start)) yield* tilesOf(box, item);
}
