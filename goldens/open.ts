import { existsSync } from "node:fs";
import { join } from "node:path";
import { GoldensError } from "../harness/errors.ts";
import { someOf } from "../harness/format.ts";
import type { Names } from "./dumps/dump.ts";
import { type Listing, listPath } from "./dumps/listing.ts";
import type { Run } from "./run/run.ts";

export interface OpenOptions {
  /** Renames tensors and the keys of layer files as they are read: each name in a file, and the name to use. */
  names?: Names;
}

async function openOurs({ folder, names }: Listing): Promise<Run | undefined> {
  if (!names.includes("manifest.json")) return undefined;
  return (await import("./stored/open.ts")).openStoredRun(folder);
}

/** `.goldens` itself, whose other files would be misread. */
async function refuseParent({ path, isFolder }: Listing): Promise<undefined> {
  const inner = join(path, "golden");
  if (isFolder && existsSync(join(inner, "manifest.json")))
    throw new GoldensError(`${path} is not a run, but holds one. Name that: ${inner}`);
}

const inExportFolder = ({ folder }: Listing) => existsSync(join(folder, "goldens-export.json"));

/** Each reader is asked in turn, and loads only then. It answers `undefined` to what is not its kind. */
const readers: ((listing: Listing, names: Names) => Promise<Run | undefined>)[] = [
  openOurs,
  async (listing) =>
    inExportFolder(listing) ? (await import("./export/open.ts")).openExportFolder(listing) : undefined,
  async (listing, names) => (await import("./dumps/folder.ts")).openDumpFolder(listing, names),
  async (listing, names) => (await import("./dumps/sglang/open.ts")).openSglangDump(listing, names),
  refuseParent,
  async ({ path }) => (await import("./logprobs/open.ts")).openLogprobs(path),
  async (listing, names) => {
    const loose = await (await import("./dumps/loose.ts")).openLooseTensors(listing, names);
    return loose && (await import("./export/open.ts")).recogniseExport(loose);
  },
];

/** Opens a capture of ours or another tool's files, whichever the path holds. Tensors are read when they are used. */
export async function openRun(path: string, { names = {} }: OpenOptions = {}): Promise<Run> {
  const listing = listPath(path);
  if (listing.names.length === 0) throw new GoldensError(`${path} is an empty folder`);
  for (const read of readers) {
    const run = await read(listing, names);
    if (run) return run;
  }
  const found = listing.isFolder ? ` It holds ${someOf(listing.names)}.` : "";
  throw new GoldensError(
    `${path} is not a capture, a dump folder, a logprob file (OpenAI responses or a vLLM fixture, as .json or .jsonl) or a tensor file (.pt, .safetensors, .npy, .npz).${found}`,
  );
}
