import { randomUUID } from "node:crypto";
import { existsSync, renameSync, statSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { GoldensError, hasCode } from "../../harness/errors.ts";
import { keptPath, lastKept } from "./kept.ts";
import { withLock } from "./lock.ts";
import { manifestName } from "./manifest.ts";
import { placeOf, requireReplaceable } from "./place.ts";
import { parseManifest, type StoredManifest } from "./read-manifest.ts";

const draftPrefix = (target: string) => `.${basename(target)}.draft-${hostname()}-`;

/** The drafts that killed processes of this machine left beside `target`. */
async function deadDrafts(target: string): Promise<string[]> {
  const [parent, prefix] = [dirname(target), draftPrefix(target)];
  return (existsSync(`${parent}/`) ? await readdir(parent) : [])
    .filter((name) => name.startsWith(prefix) && hasEnded(Number.parseInt(name.slice(prefix.length), 10)))
    .map((name) => join(parent, name));
}

/**
 * Undoes a kill between the two renames of `publishFolder`. Its sign is a whole draft that is older than the last kept
 * run: without one, somebody removed `target` on purpose.
 */
async function putBack(target: string): Promise<void> {
  const kept = existsSync(target) ? undefined : lastKept(target);
  if (!kept) return;
  for (const draft of await deadDrafts(target)) {
    const finished = statSync(join(draft, manifestName), { throwIfNoEntry: false })?.mtimeMs;
    if (finished && keptPath(target, new Date(Math.floor(finished))) <= kept)
      return rename(kept, target).catch((error: unknown) => {
        // Another writer may have put it back first.
        if (!existsSync(target)) throw error;
      });
  }
}

/** Makes a hidden folder beside a target to write a run in. On the same disk, the last step is a rename. */
export async function makeDraftFolder(name: string): Promise<string> {
  requireReplaceable(name);
  const target = placeOf(name);
  await putBack(target);
  for (const dead of await deadDrafts(target)) await rm(dead, { recursive: true, force: true });
  const draft = join(dirname(target), `${draftPrefix(target)}${process.pid}-${randomUUID().slice(0, 8)}`);
  await mkdir(draft, { recursive: true });
  return draft;
}

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "ESRCH");
  }
}

/** What a writer finds at `target`. A folder that holds anything but one run is refused, because publishing would remove it. */
export async function occupant(target: string): Promise<StoredManifest | undefined> {
  await putBack(placeOf(target));
  const path = join(target, manifestName);
  try {
    const names = await readdir(target);
    if (names.length === 0) return undefined;
    if (!names.includes(manifestName))
      throw new GoldensError(`${target} holds files that are not a run. Choose an empty or new folder.`);
    return parseManifest(await readFile(path), path);
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
    return undefined;
  }
}

/**
 * Renames a whole draft to its target, in the place of the `expected` run. Where another has come since, nothing changes
 * and the answer is false. A replay that was there is removed, unless `keepReplay` is set or its folder holds other
 * files. What is `kept` lies beside the target.
 */
export async function publishFolder(
  draft: string,
  name: string,
  expected: StoredManifest | undefined,
  keepReplay = false,
): Promise<{ kept?: string } | false> {
  const target = placeOf(name);
  const moved = await withLock(target, async () => {
    const present = await occupant(name);
    if (!present) return rename(draft, target).then(() => undefined);
    if (!expected?.manifestBytes.equals(present.manifestBytes)) return false;
    const aside = keptPath(target, new Date());
    // Node cannot exchange two folders. With nothing between these calls, a kill almost never leaves the old run aside.
    renameSync(target, aside);
    renameSync(draft, target);
    return { aside, manifest: present.manifest };
  });
  if (!moved) return moved ?? {};
  const [aside, { kind, files }] = [moved.aside, moved.manifest];
  if (keepReplay || kind === "golden" || (await readdir(aside)).some((own) => own !== manifestName && !files[own]))
    return { kept: aside };
  await rm(aside, { recursive: true });
  return {};
}
