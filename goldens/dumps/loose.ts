import { GoldensError } from "../../harness/errors.ts";
import { isTensorFile, readTensorFile, tensorExtensions } from "../formats/read.ts";
import { bareName, type Leaves, unusedName } from "../formats/value.ts";
import { type Reading, renamed } from "./dump.ts";
import { resultAsTensor } from "./plain-values.ts";

function addLeaves(loose: Leaves, leaves: Leaves, nameOf: (key: string) => string, { names, ignores }: Reading): void {
  const shownAs = (key: string) =>
    Object.hasOwn(names, nameOf(key)) ? renamed(nameOf(key), names) : nameOf(renamed(key, names));
  for (const [key, tensor] of leaves.tensors)
    if (!ignores(shownAs(key))) loose.tensors.set(unusedName(loose.tensors, shownAs(key)), tensor);
  for (const [key, value] of leaves.values) {
    if (ignores(shownAs(key))) continue;
    const tensor = resultAsTensor(key === bareName ? shownAs(key) : key, value);
    if (tensor) loose.tensors.set(unusedName(loose.tensors, shownAs(key)), tensor);
    else loose.values.set(unusedName(loose.values, shownAs(key)), value);
  }
}

/** One file's tensors, under their own names. */
export function readLooseFile(path: string, reading: Reading): Leaves {
  const loose: Leaves = { tensors: new Map(), values: new Map() };
  addLeaves(loose, readTensorFile(path), (key) => key, reading);
  return loose;
}

/**
 * Takes the tensor files out of a folder's `files`. A tensor is named `file/key`, or `file` where it is the whole file,
 * with no extension. A file that cannot be read stays, unless `strict` is set and its name promises tensors.
 */
export function takeLooseFiles(files: Map<string, string>, reading: Reading, strict: boolean): Leaves {
  const loose: Leaves = { tensors: new Map(), values: new Map() };
  for (const [name, path] of files) {
    let leaves: Leaves;
    try {
      if (!isTensorFile(path)) continue;
      leaves = readTensorFile(path);
    } catch (error) {
      if (!(error instanceof GoldensError) || (strict && tensorExtensions.test(name))) throw error;
      continue;
    }
    const stem = name.replace(tensorExtensions, "");
    addLeaves(loose, leaves, (key) => (key === bareName ? stem : `${stem}/${key}`), reading);
    files.delete(name);
  }
  return loose;
}
