import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { manifestName } from "./manifest.ts";
import { readManifest } from "./read-manifest.ts";

/** Makes a hidden folder beside `target` to write a run in. On the same disk, the last step is a rename. */
export async function makeDraftFolder(target: string): Promise<string> {
  const draft = join(dirname(resolve(target)), `.${basename(resolve(target))}.draft-${randomUUID().slice(0, 8)}`);
  await mkdir(draft, { recursive: true });
  return draft;
}

/** What lies at `target`. A folder that holds anything but one run is refused, because publishing would remove it. */
export async function occupant(target: string): Promise<"golden" | "replay" | undefined> {
  const names = existsSync(target) ? await readdir(target) : [];
  if (names.length === 0) return undefined;
  if (!names.includes(manifestName))
    throw new GoldensError(`${target} holds files that are not a run. Choose an empty or new folder.`);
  return (await readManifest(target)).kind;
}

/**
 * Renames a whole draft to `target`. A replay that was there is removed. A golden, or a replay with other files in its
 * folder, is kept beside it, and its new path is returned.
 */
export async function publishFolder(draft: string, target: string): Promise<string | undefined> {
  const kind = await occupant(target);
  if (kind === undefined) return void (await rename(draft, target));
  const { files } = await readManifest(target);
  const keep = kind === "golden" || (await readdir(target)).some((name) => name !== manifestName && !files[name]);
  const aside = `${resolve(target)}.until-${new Date().toISOString().replace(/[-:.]/g, "")}`;
  await rename(target, aside);
  await rename(draft, target);
  if (keep) return aside;
  await rm(aside, { recursive: true });
  return undefined;
}
