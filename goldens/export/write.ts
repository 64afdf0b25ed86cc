import { existsSync, realpathSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { dirname, extname, join } from "node:path";
import pMap from "p-map";
import { GoldensError } from "../../harness/errors.ts";
import { numpyCodes } from "../formats/numpy/descr.ts";
import { readTensorFile, tensorExtensions } from "../formats/read.ts";
import { writeTensorFile } from "../formats/write.ts";
import { blocklessRun } from "../run/blockless.ts";
import { toCheckedJson } from "../run-folder/checked-json.ts";
import { formatVersion } from "../run-folder/manifest.ts";
import { placeOf, requireEmpty } from "../run-folder/place.ts";
import { makeDraftFolder } from "../run-folder/publish.ts";
import { toFloat32 } from "../tensor/convert.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { tensorFromArray } from "../tensor/values.ts";
import { changedTensor, checksumsOf } from "./checksums.ts";
import { contextFile, contextName, type Export, npyPath, type Part, tensorsOf } from "./export.ts";
import { recogniseExport } from "./open.ts";

export function layoutOf(out: string): Export["layout"] {
  if (tensorExtensions.test(out)) return "file";
  if (out.endsWith("/") || !/^\.[a-z]+$/i.test(extname(out))) return "folder";
  throw new GoldensError(
    `cannot tell a format from ${out}. End it in .safetensors, .npz, .npy, .pt, or / for a dump folder.`,
  );
}

/** Only an earlier export's file, unedited, is ever replaced. `source` is the run that this one came from. */
export async function writeExport(out: string, exported: Export, source: string): Promise<void> {
  if (existsSync(dirname(out)) && realpathSync(dirname(out)) === realpathSync(source))
    throw new GoldensError(`${out} lies inside the run ${source}. Choose another --out.`);
  const { parts, ...facts } = /\.np[yz]$/i.test(out) ? forNumpy(exported) : exported;
  const factsOf = async ({ tensors, ...part }: Part) => ({
    ...part,
    tensors: [...tensors.keys()],
    checksums: await checksumsOf(tensors),
  });
  const context = toCheckedJson({
    format: formatVersion,
    ...facts,
    parts: await pMap(parts, factsOf, { concurrency: 1 }),
  });
  if (exported.layout === "folder") return writeFolder(out, parts, context);
  if (existsSync(out) && !(await isUntouched(out).catch(() => false))) throw occupied(out);
  const tensors = tensorsOf(parts).set(contextName, tensorFromArray(Buffer.from(context)));
  await (/\.npy$/i.test(out) ? writeArrays : writeTensorFile)(out, tensors);
}

/** Widened to float32, fp8 values no longer show that a scale applies, so attention cannot be computed from them. */
function forNumpy({ manifest, parts, ...exported }: Export): Export {
  const hasFp8 = [...tensorsOf(parts).values()].some(({ dtype }) => dtype.startsWith("F8"));
  const blocks = manifest?.blocks.map((facts) => (hasFp8 ? { ...facts, inside: undefined } : facts)) ?? [];
  const widen = ([name, tensor]: [string, Tensor]) =>
    [name, numpyCodes[tensor.dtype] ? tensor : toFloat32(tensor)] as const;
  const widened = parts.map((part) => ({ ...part, tensors: new Map([...part.tensors].map(widen)) }));
  return { ...exported, parts: widened, manifest: manifest && { ...manifest, blocks } };
}

/** Whether a file is an export as it was written. Without checksums, nothing shows that. */
async function isUntouched(path: string): Promise<boolean> {
  const { tensors } = readTensorFile(path);
  const { exported } = await recogniseExport({ ...blocklessRun(path, "tensor file"), tensors });
  if (!exported) return false;
  for (const part of exported.parts) if (!part.checksums || (await changedTensor(part))) return false;
  const own = exported.parts.flatMap(({ name, checksums }) => Object.keys(checksums!).map((tensor) => name + tensor));
  // A `.npy` file holds one tensor, with no name.
  return tensors.size === 1 || [...tensors.keys()].every((name) => name === contextName || own.includes(name));
}

const occupied = (path: string) =>
  new GoldensError(
    `${path} exists, and is not an earlier export's file, or was edited since. Remove it, or choose another --out.`,
  );

async function writeArrays(out: string, tensors: Map<string, Tensor>): Promise<void> {
  if (!tensors.has("output"))
    throw new GoldensError("a set of .npy files holds one block. Choose it with --layer and --site, or use .npz.");
  const odd = [...tensors.keys()].find((name) => /[/\\\0]/.test(name));
  if (odd) throw new GoldensError(`the tensor "${odd}" cannot name a file. Use .npz.`);
  const taken = [...tensors.keys()].map((name) => npyPath(out, name)).find((path) => existsSync(path));
  if (taken && !existsSync(npyPath(out, contextName))) throw occupied(taken);
  // The named file goes first and comes last, so that it never stands beside another export's arrays.
  await rm(out, { force: true });
  for (const name of new Set([contextName, ...[...tensors.keys()].filter((name) => name !== "output"), "output"]))
    await writeTensorFile(npyPath(out, name), new Map([[name, tensors.get(name)!]]));
}

async function writeFolder(out: string, parts: Part[], context: string): Promise<void> {
  await requireEmpty(out);
  const draft = await makeDraftFolder(out);
  try {
    for (const { name, tensors } of parts) await writeTensorFile(join(draft, name), tensors);
    await writeFile(join(draft, contextFile), context);
    await rename(draft, placeOf(out));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
