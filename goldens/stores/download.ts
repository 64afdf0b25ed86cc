import { createHash, randomUUID } from "node:crypto";
import { constants, createWriteStream, existsSync, statSync } from "node:fs";
import { copyFile, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { hasCode } from "../../harness/errors.ts";
import { lendChunks } from "../run-folder/checksum.ts";
import type { OpenStore } from "./open.ts";

type Expected = { size: number; sha256: string };

/**
 * Downloads a file to `path`, which appears only if the checksum matches. An interrupted download leaves a part for the
 * next one to go on from. Each process writes a part of its own, so any number can share a folder.
 */
export async function download(store: OpenStore, key: string, path: string, expected: Expected): Promise<boolean> {
  const part = `${partPrefix(path)}${randomUUID()}`;
  const hash = createHash("sha256");
  const start = await copyLongestPart(path, part);
  if (start > 0) for await (const chunk of lendChunks(part)) hash.update(chunk);
  await pipeline(
    async function* () {
      let size = start;
      for await (const chunk of store.read(key, start, expected.size)) {
        hash.update(chunk);
        size += chunk.length;
        if (size > expected.size) return;
        yield chunk;
      }
    },
    createWriteStream(part, { flags: "a", flush: true, highWaterMark: 1 << 20 }),
  );
  const matches = hash.digest("hex") === expected.sha256;
  if (matches)
    await rename(part, path).catch((error: unknown) => {
      // Another process finished first, and removed the parts.
      if (!existsSync(path)) throw error;
    });
  for (const leftover of await partsOf(path)) await rm(leftover, { force: true });
  return matches;
}

function partPrefix(path: string): string {
  return join(dirname(path), `.${basename(path)}.part-`);
}

async function partsOf(path: string): Promise<string[]> {
  const siblings = (await readdir(dirname(path))).map((name) => join(dirname(path), name));
  return siblings.filter((sibling) => sibling.startsWith(partPrefix(path)));
}

async function copyLongestPart(path: string, copy: string): Promise<number> {
  const sizeOf = (part: string) => statSync(part, { throwIfNoEntry: false })?.size ?? 0;
  const [longest] = (await partsOf(path)).sort((a, b) => sizeOf(b) - sizeOf(a));
  if (longest)
    await copyFile(longest, copy, constants.COPYFILE_FICLONE).catch((error: unknown) => {
      if (!hasCode(error, "ENOENT")) throw error;
    });
  return sizeOf(copy);
}
