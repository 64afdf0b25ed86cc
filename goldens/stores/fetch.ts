import type { FetchOptions } from "./cache.ts";
import { isRemote } from "./location.ts";

export { isRemote };

/** A local folder that holds the run: a path as it is, or else the cache, with verified copies of the files needed. */
export async function fetchRun(location: string, options: FetchOptions = {}): Promise<string> {
  return isRemote(location) ? (await import("./cache.ts")).cacheRun(location, options) : location;
}
