import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { findSealedOutput } from "../capture/sealed/layout.ts";
import { openRun } from "../goldens/open.ts";
import { runAt } from "../goldens/run/named.ts";
import type { Run } from "../goldens/run/run.ts";
import { requireNotSetAside } from "../goldens/run-folder/kept.ts";
import type { FetchOptions } from "../goldens/stores/cache.ts";
import { fetchRemoteRun, fetchRun } from "../goldens/stores/fetch.ts";
import { isRemote, resolveLocation } from "../goldens/stores/location.ts";
import type { Config } from "../harness/config/schema.ts";
import { GoldensError } from "../harness/errors.ts";
import type { JobOptions } from "../harness/job.ts";

type Side = "golden" | "candidate";

/** Where a run lies when no path is given. */
export function defaultLocation(config: Config, side: Side): string {
  const location = resolveLocation(config.folder, config[side] ?? join(".goldens", side));
  return isRemote(location) ? location : relative(".", location) || ".";
}

/** The same, for a run that must be there already. */
export function existingLocation(config: Config, side: Side): string {
  const location = defaultLocation(config, side);
  if (isRemote(location) || existsSync(location)) return location;
  requireNotSetAside(location);
  const command = side === "golden" ? "goldens capture" : "goldens capture --replay";
  throw new GoldensError(`there is no ${side} in ${location}. Make one with \`${command}\`, or give a path.`);
}

/** A folder or file on this machine that holds the run: itself, or its copy from a store or a sealed job's output. */
export async function localRun(location: string, options: FetchOptions): Promise<string> {
  const output = findSealedOutput(location);
  return output ? (await import("../capture/sealed/unseal.ts")).unseal(output, options) : fetchRun(location, options);
}

/** Opens a run wherever it lies. From a store, a layer is fetched only when it is read. */
export async function openLocation(location: string, config: Config, job: JobOptions, layers?: number[]): Promise<Run> {
  const open = (folder: string) =>
    runAt(location, folder, (path) => openRun(path, { ...config, blocksOnly: Boolean(layers?.length) }));
  if (!isRemote(location) || !layers) return open(await localRun(location, job));
  const cached = await fetchRemoteRun(location, { ...job, layers });
  const run = await open(cached.folder);
  const fetches = new Map<number, Promise<unknown>>(layers.map((layer) => [layer, Promise.resolve()]));
  return {
    ...run,
    async readBlock(id) {
      if (!fetches.has(id.layer)) fetches.set(id.layer, cached.fetch([id.layer]));
      await fetches.get(id.layer);
      return run.readBlock(id);
    },
  };
}
