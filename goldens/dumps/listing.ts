import { type Dirent, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { cannotRead, GoldensError } from "../../harness/errors.ts";

/** What a path holds: the names in a folder, or the one name of a file. */
export interface Listing {
  path: string;
  isFolder: boolean;
  folder: string;
  names: string[];
}

/** Hidden names are left out: macOS puts a `._` file beside each one that it copies. */
const isShown = (name: string) => !name.startsWith(".");

export function listPath(path: string): Listing {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) throw new GoldensError(`${path} does not exist`);
    if (stats.isFile()) return { path, isFolder: false, folder: dirname(path), names: [basename(path)] };
    if (!stats.isDirectory()) throw new GoldensError(`${path} is neither a file nor a folder`);
    return { path, isFolder: true, folder: path, names: readdirSync(path).filter(isShown) };
  } catch (error) {
    throw cannotRead(path, error);
  }
}

/** A folder of tensors can hold 100,000 names, so only links are looked up one by one. */
export function subfolders({ folder, isFolder }: Listing): Listing[] {
  const pathOf = ({ name }: Dirent) => join(folder, name);
  const leadsToFolder = (entry: Dirent) =>
    entry.isSymbolicLink() ? statSync(pathOf(entry), { throwIfNoEntry: false })?.isDirectory() : entry.isDirectory();
  const entries = isFolder ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => isShown(entry.name) && leadsToFolder(entry)).map((entry) => listPath(pathOf(entry)));
}
