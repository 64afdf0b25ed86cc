import { closeSync, openSync, readSync } from "node:fs";
import { cannotRead } from "../../harness/errors.ts";

const largestRead = 2 ** 30;

/** Lends a descriptor. Calls are synchronous: on small files a trip through the thread pool costs more than the read. */
export function withDescriptor<Result>(path: string, use: (descriptor: number) => Result): Result {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    return use(descriptor);
  } catch (error) {
    throw cannotRead(path, error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Fills `bytes`, or `length` of them from `at`, with those at `offset` in the file. */
export function readInto(descriptor: number, bytes: Uint8Array, offset: number, at = 0, length = bytes.length): void {
  for (let done = 0; done < length; ) {
    const read = readSync(descriptor, bytes, at + done, Math.min(length - done, largestRead), offset + done);
    if (read === 0) throw new Error(`it is cut short: it ends before byte ${offset + length}`);
    done += read;
  }
}

/** Exactly `length` bytes from `offset`, at the start of a buffer of their own. */
export function readExactly(descriptor: number, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafeSlow(length);
  readInto(descriptor, bytes, offset);
  return bytes;
}

export function readRange(path: string, offset: number, length: number, room?: Uint8Array): Uint8Array {
  const bytes = room ?? Buffer.allocUnsafeSlow(length);
  withDescriptor(path, (descriptor) => readInto(descriptor, bytes, offset));
  return bytes;
}
