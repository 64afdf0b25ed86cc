import { fstatSync, readSync } from "node:fs";
import { byteSize } from "../../harness/format.ts";
import { type Dtype, dtypeBytes } from "../tensor/dtype.ts";
import { readExactly, withDescriptor } from "../tensor/file.ts";
import { bytesSource, type TensorSource } from "../tensor/tensor.ts";

/** What is wrong with a file's content. `parseFile` adds the file's name. */
export class Malformed extends Error {}

/** A file while its structure is parsed. */
export interface Input {
  path: string;
  size: number;
  /** Exactly these bytes; a range outside the file is `Malformed`. */
  read(offset: number, length: number): Buffer;
  /** Where these bytes can be read once the parse is over. */
  source(offset: number, length: number): TensorSource;
}

/** Formats keep their structure at a file's two ends, so a read of this size at each usually serves all of it. */
const windowBytes = 4096;

export function checkRange({ size }: Pick<Input, "size">, offset: number, length: number): void {
  if (!(offset >= 0 && length >= 0 && offset + length <= size))
    throw new Malformed(`it is cut short: it has ${size} bytes and needs ${offset + length}`);
}

export function checkLimit(what: string, bytes: number, limit: number): void {
  if (bytes > limit) throw new Malformed(`${what} takes ${byteSize(bytes)}, over the limit of ${byteSize(limit)}`);
}

const mostAxes = 32;

/** The size in bytes of a tensor whose shape a file claims. */
export function checkShape(dtype: Dtype, shape: readonly number[]): number {
  if (shape.length > mostAxes) throw new Malformed(`a tensor has ${shape.length} axes, over the limit of ${mostAxes}`);
  const span = shape.reduce((bytes, size) => bytes * (size || 1), dtypeBytes[dtype] as number);
  if (span > 2 ** 48 || !shape.every((size) => Number.isInteger(size) && size >= 0))
    throw new Malformed(`a tensor has the impossible shape [${shape.join(", ")}]`);
  return shape.includes(0) ? 0 : span;
}

/** Keeping a decode step's positions or expert ids costs less than opening its file again. */
const largestKept = 64;

export function inputFromBytes(path: string, bytes: Buffer): Input {
  const read = (offset: number, length: number) => {
    checkRange(input, offset, length);
    return bytes.subarray(offset, offset + length);
  };
  const source = (offset: number, length: number) =>
    length <= largestKept ? bytesSource(new Uint8Array(read(offset, length))) : { path, offset };
  const input = { path, size: bytes.length, read, source };
  return input;
}

function inputFromWindows(path: string, descriptor: number, head: Buffer): Input {
  const { size } = fstatSync(descriptor);
  const windows = [{ start: 0, bytes: head }];
  const read = (offset: number, length: number) => {
    checkRange({ size }, offset, length);
    let window = windows.find(({ start, bytes }) => start <= offset && offset + length <= start + bytes.length);
    if (!window) {
      const start = Math.max(0, Math.min(offset, size - windowBytes));
      window = { start, bytes: readExactly(descriptor, start, Math.max(length, windowBytes)) };
      if (windows.unshift(window) > 3) windows.pop();
    }
    return window.bytes.subarray(offset - window.start, offset - window.start + length);
  };
  return { path, size, read, source: (offset) => ({ path, offset }) };
}

/** A file shorter than `head` is read into it at once, and never asked for its size. */
export function parseFile<Result>(
  path: string,
  parse: (input: Input) => Result,
  head = Buffer.allocUnsafeSlow(4 * windowBytes),
): Result {
  return withDescriptor(path, (descriptor) => {
    for (let size = 0; size < head.length; ) {
      const read = readSync(descriptor, head, size, head.length - size, size);
      if (read === 0) return parse(inputFromBytes(path, head.subarray(0, size)));
      size += read;
    }
    return parse(inputFromWindows(path, descriptor, head));
  });
}
