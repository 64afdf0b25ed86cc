import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { GoldensError, messageOf } from "../../harness/errors.ts";

/** Writes beside the target and renames, so that a reader never sees half a file. */
export async function writeWhole(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(partial, chunks);
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => {});
    throw error instanceof GoldensError ? error : new GoldensError(`cannot write ${path}: ${messageOf(error)}`);
  }
}
