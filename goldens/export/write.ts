import { existsSync, realpathSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { dirname, extname, join } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { isTensorFile, readTensorFile, tensorExtensions } from "../formats/read.ts";
import { writeTensorFile } from "../formats/write.ts";
import { toCheckedJson } from "../run-folder/checked-json.ts";
import { placeOf, requireEmpty } from "../run-folder/place.ts";
import { makeDraftFolder } from "../run-folder/publish.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { tensorFromArray } from "../tensor/values.ts";
import { contextFile, contextName, contextOf, type Export, npyPath } from "./export.ts";
import { fingerprint, isUntouched } from "./fingerprint.ts";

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
  const context = contextOf(/\.np[yz]$/i.test(out) ? forNumpy(exported) : exported);
  if (exported.layout === "folder") return writeFolder(out, exported, toCheckedJson(context));
  const tensors = new Map(
    exported.parts.flatMap((part) => [...part.tensors].map(([name, tensor]) => [part.name + name, tensor] as const)),
  );
  const text = toCheckedJson({ ...context, fingerprint: await fingerprint(tensors) });
  tensors.set(contextName, tensorFromArray(Buffer.from(text)));
  if (/\.npy$/i.test(out)) return writeArrays(out, tensors);
  if (existsSync(out) && !(isTensorFile(out) && (await isUntouched(readTensorFile(out).tensors)))) throw occupied(out);
  await writeTensorFile(out, tensors);
}

/** Widened to float32, fp8 values no longer show that a scale applies, so attention cannot be computed from them. */
function forNumpy({ manifest, ...exported }: Export): Export {
  const hasFp8 = exported.parts.some(({ tensors }) =>
    [...tensors.values()].some(({ dtype }) => dtype.startsWith("F8")),
  );
  const blocks = manifest?.blocks.map((facts) => (hasFp8 ? { ...facts, inside: undefined } : facts)) ?? [];
  return { ...exported, manifest: manifest && { ...manifest, blocks } };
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

async function writeFolder(out: string, { parts }: Export, context: string): Promise<void> {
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
