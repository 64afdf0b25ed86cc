import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, readlinkSync, realpathSync, renameSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { GoldensError, hasCode } from "../../harness/errors.ts";

/** Where a folder of this name really lies, or will. A rename onto a link would replace the link and not its folder. */
export function placeOf(target: string): string {
  const path = resolve(target);
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  if (statSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  return placeOf(resolve(realpathSync(dirname(path)), readlinkSync(path)));
}

/** Refuses a target that a finished folder could not be renamed to. */
export function requireReplaceable(target: string): void {
  const place = placeOf(target);
  const kind = place === process.cwd() ? "the working folder" : isMountPoint(place) && "a mount point";
  if (kind)
    throw new GoldensError(
      `"${target}" is ${kind}, which cannot be replaced as a whole. Name a folder in it, such as ${join(target, "run")}.`,
    );
}

export async function requireEmpty(out: string): Promise<void> {
  if (existsSync(out) && (await readdir(out)).length > 0)
    throw new GoldensError(`${out} is not empty. Remove it, or choose another --out.`);
}

/** Linux refuses a rename across mounts before it looks for the file. Device numbers would miss a bind mount. */
function isMountPoint(folder: string): boolean {
  const absent = randomUUID();
  try {
    renameSync(join(folder, absent), join(dirname(folder), absent));
  } catch (error) {
    return hasCode(error, "EXDEV");
  }
  return false;
}
