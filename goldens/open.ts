import { existsSync } from "node:fs";
import { join } from "node:path";
import { GoldensError } from "../harness/errors.ts";
import { someOf } from "../harness/format.ts";
import type { Names, Opened, Reading } from "./dumps/dump.ts";
import { type Listing, listPath } from "./dumps/listing.ts";
import { ignoring } from "./run/ignore.ts";
import type { Run } from "./run/run.ts";
import { blockFileName, tokensFile } from "./run-folder/layout.ts";

export interface OpenOptions {
  /** Renames tensors and the keys of layer files as they are read: each name in a file, and the name to use. */
  names?: Names;
  /** Files, tensors and keys of another tool's run to leave out. */
  ignore?: string[];
  /** Where the run is a dump, reads none of the files beside it. */
  blocksOnly?: boolean;
}

/** Each kind of dump is asked in turn, and loads only then. It answers `undefined` to what is not its kind. */
const dumpReaders: ((listing: Listing, reading: Reading) => Promise<Opened | undefined>)[] = [
  async (listing, reading) => (await import("./dumps/folder.ts")).openDumpFolder(listing, reading),
  async (listing, reading) => (await import("./dumps/sglang/open.ts")).openSglangDump(listing, reading),
];

/** Opens a capture of ours or another tool's files, whichever the path holds. Tensors are read when they are used. */
export async function openRun(path: string, options: OpenOptions = {}): Promise<Run> {
  const listing = listPath(path);
  if (listing.names.length === 0) throw new GoldensError(`${path} is an empty folder`);
  const run = (await openOurs(listing)) ?? (await openOthers(listing, options));
  if (run) return run;
  const found = listing.isFolder ? ` It holds ${someOf(listing.names)}.` : "";
  throw new GoldensError(
    `${path} is not a capture, a dump folder, a logprob file (OpenAI responses or a vLLM fixture, as .json or .jsonl) or a tensor file (.pt, .safetensors, .npy, .npz).${found}`,
  );
}

async function openOurs(listing: Listing): Promise<Run | undefined> {
  const { folder, names } = listing;
  const [hasTokens, hasBlocks] = [existsSync(join(folder, tokensFile)), names.some((name) => blockFileName.test(name))];
  // Other tools write a manifest.json too.
  if (names.includes("manifest.json") && (hasTokens || hasBlocks || names.length === 1))
    return (await import("./run-folder/open.ts")).openStoredRun(folder);
  if (hasTokens && hasBlocks && names.includes(tokensFile))
    throw new GoldensError(`${folder} is a capture that lacks its manifest.json. Copy or capture it again`);
  if (existsSync(join(folder, "goldens-export.json")))
    return (await import("./export/open.ts")).openExportFolder(listing);
  return undefined;
}

async function openOthers(listing: Listing, { names = {}, ignore, blocksOnly }: OpenOptions): Promise<Run | undefined> {
  const { path, isFolder } = listing;
  const { ignores, ignored } = ignoring(ignore);
  const reading = { names, ignores };
  const shown = isFolder ? { ...listing, names: listing.names.filter((name) => !ignores(name)) } : listing;
  let dump: Opened | undefined;
  for (const read of dumpReaders) dump ??= await read(shown, reading);
  if (dump && (blocksOnly || !isFolder)) return { ...dump, ignored };
  // `.goldens` itself, whose other files would be misread.
  if (!dump && existsSync(join(path, "golden", "manifest.json")))
    throw new GoldensError(`${path} is not a run, but holds one. Name that: ${join(path, "golden")}`);
  const run = await (isFolder
    ? (await import("./open-folder.ts")).openFolder(path, reading, dump)
    : (await import("./open-file.ts")).openFile(path, reading));
  return run && { ...run, ignored };
}
