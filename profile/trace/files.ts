import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { cannotRead, GoldensError } from "../../harness/errors.ts";

export interface TraceFile {
  path: string;
  label: string;
  /** From the file's name, or else from its header. */
  rank: number | null;
  /** Files of one set are ranks of one capture: they share a folder and, in SGLang, a stage. */
  set: string;
}

/** Deep enough for `profiles/MODE/WORKER` below the output of `bench serve`. */
const depthLimit = 4;
const suffix = /(\.pt)?(\.trace)?\.json(\.gz)?$/i;

/** A file, or the traces in and below a folder, with numbers in their names sorted as numbers. */
export async function findTraces(path: string): Promise<TraceFile[]> {
  const found = await stat(path).catch((error: unknown) => {
    throw cannotRead(path, error);
  });
  if (!found.isDirectory()) return [describe(path, dirname(path))];
  // vLLM's front end writes a trace of its own, which is no rank.
  const files = (await filesBelow(path, depthLimit)).filter((file) => !basename(file).includes("async_llm"));
  const traces = [/\.trace\.json(\.gz)?$/i, suffix]
    .map((pattern) => files.filter((file) => pattern.test(file)))
    .find((matches) => matches.length > 0);
  if (!traces) throw new GoldensError(`${path} has no traces of a worker (*.trace.json.gz, *.json.gz or *.json)`);
  return traces.sort(new Intl.Collator("en", { numeric: true }).compare).map((file) => describe(file, path));
}

async function filesBelow(folder: string, depth: number): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true })).filter(({ name }) => !name.startsWith("."));
  const lists = entries.map((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? (depth > 0 ? filesBelow(path, depth - 1) : []) : [path];
  });
  return (await Promise.all(lists)).flat();
}

function describe(path: string, root: string): TraceFile {
  const name = basename(path).replace(suffix, "");
  const folder = relative(root, dirname(path));
  const rank = /(?<![a-z])TP-(\d+)/.exec(name) ?? /(?<![a-z])rank[-_]?(\d+)/i.exec(name);
  // SGLang starts a name with the capture's id, and vLLM ends it with a time: neither tells ranks apart.
  const label = /(?<=-)TP-\d.*/.exec(name)?.[0] ?? name.replace(/\.\d{10,}$/, "");
  const stage = /-(DECODE|EXTEND)$/.exec(name)?.[1] ?? "";
  return { path, label: join(folder, label), rank: rank ? Number(rank[1]) : null, set: join(folder, stage) };
}
