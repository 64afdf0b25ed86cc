import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { explained } from "../../harness/errors.ts";

/** Writes beside the target and renames, so that a reader never sees half a file. */
export async function writeWhole(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    await mkdir(dirname(path), { recursive: true });
    // Opened first, so that an early failure cannot remove the file before it is made.
    const file = await open(partial, "w");
    // The stream takes a chunk more than it has written, so making and writing them overlap.
    await pipeline(chunks, file.createWriteStream({ highWaterMark: 2 ** 23 }));
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => {});
    throw explained(error, `cannot write ${path}`);
  }
}
