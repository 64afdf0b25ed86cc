import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Manifest, manifestName } from "./manifest.ts";
import { readManifest } from "./read-manifest.ts";

/** It lies beside the run, which stays as it was, and holds the run's time, so that it says nothing of a later one. */
const markerOf = (folder: string) => `${resolve(folder)}.outdated`;

/** Marks the replay in `folder` as outdated until `replace` has succeeded: it shows a port from before the last change. */
export async function outdating<Result>(folder: string, replace: () => Promise<Result>): Promise<Result> {
  const earlier = existsSync(join(folder, manifestName)) ? await readManifest(folder) : undefined;
  if (earlier?.kind === "replay") writeFileSync(markerOf(folder), earlier.createdAt);
  const result = await replace();
  rmSync(markerOf(folder), { force: true });
  return result;
}

export function isOutdated(folder: string, manifest: Manifest | undefined): manifest is Manifest {
  return existsSync(markerOf(folder)) && readFileSync(markerOf(folder), "utf8") === manifest?.createdAt;
}
