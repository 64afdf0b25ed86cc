import { join, sep } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { someOf } from "../../harness/format.ts";
import { isTensorFile, readTensorFile, tensorExtensions } from "../formats/read.ts";
import { bareName, unusedName } from "../formats/value.ts";
import type { Run } from "../run/run.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { type Names, renamed } from "./dump.ts";
import { type Listing, subfolders } from "./listing.ts";

/** Stops a loop of links, and a walk of somebody's whole home folder. */
const deepest = 3;

function tensorFiles(listing: Listing, prefix = "", depth = 0): { path: string; stem: string }[] {
  const folder = join(listing.folder, sep);
  const files = listing.names
    .filter((name) => tensorExtensions.test(name))
    .map((name) => ({ path: folder + name, stem: prefix + name.replace(tensorExtensions, "") }));
  if (depth === deepest) return files;
  const nested = subfolders(listing).flatMap((inner) =>
    tensorFiles(inner, `${prefix}${inner.path.slice(folder.length)}/`, depth + 1),
  );
  return [...files, ...nested];
}

export function runOfTensors(location: string, kind: string, tensors: Map<string, Tensor>, notes: string[]): Run {
  const readBlock = () => Promise.reject(new GoldensError(`${location} holds named tensors, and no layers`));
  return { location, kind, cases: [], generations: [], blocks: [], readBlock, tensors, notes };
}

/** In a folder a tensor is named `file/key`, or `file` where it is the whole file. The extension is left out. */
export async function openLooseTensors(listing: Listing, names: Names): Promise<Run | undefined> {
  const { path, isFolder } = listing;
  const files = isFolder ? tensorFiles(listing) : isTensorFile(path) ? [{ path, stem: "" }] : [];
  if (files.length === 0) return undefined;
  const tensors = new Map<string, Tensor>();
  const skipped: string[] = [];
  for (const file of files) {
    const leaves = readTensorFile(file.path);
    const nameOf = (key: string) => (!isFolder ? key : key === bareName ? file.stem : `${file.stem}/${key}`);
    for (const [key, tensor] of leaves.tensors) {
      const name = Object.hasOwn(names, nameOf(key)) ? renamed(nameOf(key), names) : nameOf(renamed(key, names));
      tensors.set(unusedName(tensors, name), tensor);
    }
    for (const key of leaves.values.keys()) skipped.push(nameOf(key));
  }
  if (tensors.size === 0) throw new GoldensError(`${path} holds no tensors`);
  const notes = skipped.length > 0 ? [`values that are not tensors are not compared: ${someOf(skipped)}`] : [];
  return runOfTensors(path, isFolder ? "folder of tensor files" : "tensor file", tensors, notes);
}
