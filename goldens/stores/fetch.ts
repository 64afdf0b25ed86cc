import { requireNotSetAside } from "../run-folder/kept.ts";
import type { CachedRun, FetchOptions } from "./cache.ts";
import { isRemote } from "./location.ts";

export async function fetchRemoteRun(location: string, options: FetchOptions): Promise<CachedRun> {
  return (await import("./cache.ts")).cacheRun(location, options);
}

/** A local folder that holds the run: a path as it is, or else the cache, with verified copies of the files needed. */
export async function fetchRun(location: string, options: FetchOptions = {}): Promise<string> {
  if (isRemote(location)) return (await fetchRemoteRun(location, options)).folder;
  requireNotSetAside(location);
  return location;
}
