import { join, sep } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { readTensorFile } from "../formats/read.ts";
import { unusedName } from "../formats/value.ts";
import type { BlockId, Site } from "../run/run.ts";
import { type CallFile, type DumpedBlock, type Opened, type Reading, renamed } from "./dump.ts";
import type { Listing } from "./listing.ts";
import { describesTheRun, numbersAsTensor } from "./plain-values.ts";
import { runFromDump } from "./run.ts";

const layerFile = /^(attn|moe|mlp)_layer(\d{1,6})_call(\d{1,9})\.(?:pt|pth|safetensors|npz|npy)$/;
const e2eFile = /^e2e_goldens.*\.pth?$/;

function readCallFile(path: string, call: number, { names, ignores }: Reading): CallFile {
  const leaves = readTensorFile(path);
  const file: CallFile = { path, call, tensors: new Map(), values: new Map() };
  for (const [key, tensor] of leaves.tensors) file.tensors.set(renamed(key, names), tensor);
  if (file.tensors.size < leaves.tensors.size) throw new GoldensError(`names maps two keys of ${path} to one name`);
  for (const [key, value] of leaves.values) {
    const list = Array.isArray(value) ? numbersAsTensor(value) : undefined;
    const isCompared = list && (list.dtype === "I64" || !describesTheRun(key, value));
    if (isCompared) file.tensors.set(unusedName(file.tensors, renamed(key, names)), list);
    else if (value !== null) file.values.set(renamed(key, names), value);
  }
  for (const key of file.tensors.keys()) if (ignores(key)) file.tensors.delete(key);
  return file;
}

function findBlocks({ folder, names: files }: Listing, reading: Reading): DumpedBlock[] {
  const blocks = new Map<string, BlockId & { files: Map<number, string> }>();
  for (const file of files) {
    const match = layerFile.exec(file);
    if (!match) continue;
    const [site, layer, call] = [match[1] as Site, Number(match[2]), Number(match[3])];
    const block = blocks.get(site + layer) ?? { layer, site, files: new Map() };
    if (block.files.has(call))
      throw new GoldensError(`${folder} holds both ${block.files.get(call)} and ${file}. Remove one of them.`);
    blocks.set(site + layer, block);
    block.files.set(call, file);
  }
  // Some scripts count every file or layer that they write, and not forward calls. Then only a block's own order tells.
  const areApart = (some: { files: Map<number, string> }[]) => {
    const numbers = some.flatMap(({ files }) => [...files.keys()]);
    return some.length > 1 && new Set(numbers).size === numbers.length;
  };
  const countsFiles =
    areApart([...blocks.values()]) || areApart([...blocks.values()].filter(({ site }) => site === "attn"));
  const prefix = join(folder, sep);
  return [...blocks.values()].map(({ layer, site, files }) => {
    const saved = [...files.keys()].sort((a, b) => a - b);
    const read = async (call: number) =>
      readCallFile(prefix + files.get(countsFiles ? saved[call]! : call), call, reading);
    return { layer, site, calls: countsFiles ? [...saved.keys()] : saved, read };
  });
}

/** `attn_layer{L}_call{N}.pt`, its `moe_` and `mlp_` kin and `e2e_goldens.pt`: a folder of any of them, or one alone. */
export async function openDumpFolder(listing: Listing, reading: Reading): Promise<Opened | undefined> {
  const { path, folder, names, isFolder } = listing;
  const blocks = findBlocks(listing, reading);
  const [e2eName] = names.filter((name) => e2eFile.test(name)).sort((a, b) => a.length - b.length);
  if (blocks.length === 0 && !e2eName) return undefined;
  const prefix = join(folder, sep);
  const { generations = [], unread } = e2eName
    ? await (await import("./e2e.ts")).readE2e(prefix + e2eName, reading)
    : {};
  const run = await runFromDump({
    location: path,
    kind: isFolder ? "dump folder" : "dump file",
    blocks,
    generations,
    notes: [],
  });
  const files = names.filter((name) => name === e2eName || layerFile.test(name)).map((name) => prefix + name);
  return { ...run, unread, files };
}
