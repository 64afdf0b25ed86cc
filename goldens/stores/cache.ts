import { existsSync, statSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import pMap from "p-map";
import { GoldensError } from "../../harness/errors.ts";
import { byteSize } from "../../harness/format.ts";
import type { JobOptions } from "../../harness/job.ts";
import { manifestName } from "../run-folder/manifest.ts";
import { verifyFolder } from "../run-folder/verify.ts";
import { cacheEntry } from "./cache-entry.ts";
import { download } from "./download.ts";
import { folderStore } from "./folder.ts";
import { transferProgress } from "./progress.ts";
import { checksumKey, openRemoteRun, type RemoteRun, runId } from "./remote-run.ts";
import { ifAbsent, transfers } from "./store.ts";

export interface FetchOptions extends JobOptions {
  /** By default, all. With none, the folder holds only what opening the run needs. */
  layers?: number[];
  /** Checks the checksums of files that are in the cache already, and not only their sizes. */
  recheck?: boolean;
  /** Reads every file from the store, whatever the cache holds. */
  refetch?: boolean;
}

export interface CachedRun {
  folder: string;
  /** Fetches more layers of the same run, even if another has replaced it since. */
  fetch(layers: number[]): Promise<void>;
}

export async function cacheRun(location: string, options: FetchOptions): Promise<CachedRun> {
  const run = await openRemoteRun(location, { signal: options.signal });
  const folder = cacheEntry(runId(run.manifestBytes));
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await fetchFiles(run, location, folder, options);
  if (options.recheck || !existsSync(join(folder, manifestName))) {
    const marker = { key: manifestName, content: run.manifestBytes };
    await folderStore(folder).write({ files: [], marker, exclusive: false });
  }
  return { folder, fetch: (layers) => fetchFiles(run, location, folder, { ...options, layers }) };
}

async function fetchFiles(run: RemoteRun, location: string, folder: string, options: FetchOptions): Promise<void> {
  const { layers, recheck, refetch } = options;
  const needed = Object.entries(run.manifest.files).filter(
    ([, { layer }]) => layer === undefined || (layers?.includes(layer) ?? true),
  );
  const absent: typeof needed = [];
  for (const [name, file] of needed) {
    const hasSize = statSync(join(folder, name), { throwIfNoEntry: false })?.size === file.size;
    if (refetch || !hasSize || (recheck && (await verifyFolder(folder, { [name]: file })).length > 0))
      absent.push([name, file]);
  }
  const bytes = absent.reduce((sum, [, { size }]) => sum + size, 0);
  const advance = transferProgress(`fetching ${byteSize(bytes)} from ${location}`, bytes, options);
  await pMap(absent, ([name, { size }]) => fetchFile(run, name, folder).then(() => advance(size)), {
    concurrency: transfers,
  });
}

async function fetchFile({ store, manifest }: RemoteRun, name: string, folder: string): Promise<void> {
  const path = join(folder, name);
  const attempt = (key: string) => download(store, key, path, manifest.files[name]!);
  const damaged = (problem: string) =>
    new GoldensError(`the run in ${store.location} is damaged: ${name} ${problem}. Push it again with --replace.`);
  // A run that another tool copied into a bucket has its files under their own names.
  for (const key of store.snapshot ? [name] : [checksumKey(manifest.files[name]!.sha256), name]) {
    const matches = await attempt(key).catch(ifAbsent);
    if (matches === undefined) continue;
    // The fault may lie in an old part, or on the way here. The second try starts from nothing.
    if (matches || (await attempt(key))) return;
    if ((await verifyFolder(folder, { [name]: manifest.files[name]! })).length > 0) await rm(path, { force: true });
    throw damaged("does not match its checksum");
  }
  throw damaged("is missing");
}
