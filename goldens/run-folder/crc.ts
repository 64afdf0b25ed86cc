import { crc32 } from "node:zlib";
import { growMemory } from "../../harness/wasm.ts";
import { readInto, readRange, withDescriptor } from "../tensor/file.ts";
import { type Loops, makeLoops } from "../tensor/loops.ts";

/** A chunk stays in a core's cache between the read and the sum. */
const chunkBytes = 2 ** 18;
/** How far back `fold` reaches. */
const reach = 16 * 300;
/** Memory holds zeros, a chunk, and the chunk's end once more. */
const [chunkAt, endAt, restAt] = [reach, chunkBytes, reach + chunkBytes];

let loops: Loops | undefined;

/** The CRC-32 of a file of this size. With zlib's alone, it would take longer than comparing the file does. */
export function crc32Of({ path, size }: { path: string; size: number }): number {
  const whole = size - (size % chunkBytes);
  let crc = 0;
  withDescriptor(path, (descriptor) => {
    for (let at = 0; at < whole; at += chunkBytes) crc = addChunk(crc, descriptor, at);
  });
  return crc32(readRange(path, whole, size - whole), crc);
}

/** Folds a chunk into its last few thousand bytes, which then have the checksum of it and of all before it. */
function addChunk(crc: number, descriptor: number, offset: number): number {
  loops ??= makeLoops();
  const memory = Buffer.from(growMemory(loops.memory, restAt + reach));
  readInto(descriptor, memory, offset, chunkAt, chunkBytes);
  memory.writeInt32LE(memory.readInt32LE(chunkAt) ^ ~crc, chunkAt);
  memory.copyWithin(restAt, endAt, restAt).fill(0, endAt, restAt);
  loops.fold(chunkAt, chunkAt, endAt - chunkAt);
  loops.fold(endAt, restAt, reach);
  return crc32(memory.subarray(restAt, restAt + reach), 0xffffffff);
}
