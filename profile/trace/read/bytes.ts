import { open } from "node:fs/promises";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";

const chunkBytes = 2 ** 20;

/** A file's bytes, inflated if they start as gzip does, whatever the name says. */
export async function* traceBytes(path: string): AsyncGenerator<Uint8Array> {
  const file = await open(path);
  try {
    const { buffer: magic } = await file.read(Buffer.alloc(2), 0, 2, 0);
    const stored = file.createReadStream({ highWaterMark: chunkBytes, autoClose: false, start: 0 });
    if (magic.readUInt16BE() !== 0x1f8b) return yield* stored;
    // With room for a second chunk, zlib's thread inflates it while the first is scanned.
    const options = { chunkSize: chunkBytes, readableHighWaterMark: 2 * chunkBytes };
    // The pipeline's errors come out of the iteration.
    yield* pipeline(stored, createGunzip(options), () => {});
  } finally {
    await file.close();
  }
}
