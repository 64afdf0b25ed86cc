import { type Dirent, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { cannotRead, GoldensError } from "../../harness/errors.ts";
import { count } from "../../harness/format.ts";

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

/** Stops a walk of somebody's whole disk. A dump of GLM-5.2 over 600 steps has 100,000. */
const mostFiles = 500_000;

/** The path of every file at any depth, by its name within the folder. A link that leads nowhere counts as a file. */
export function filesUnder(root: string): Map<string, string> {
  const files = new Map<string, string>();
  function walk(folder: string, prefix: string, above: string[]): void {
    const real = realpathSync(folder);
    if (above.includes(real)) return;
    const inner: string[] = [];
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (!isShown(entry.name)) continue;
      const path = folder + entry.name;
      const kind = entry.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
      if (kind?.isDirectory()) inner.push(entry.name);
      else if (!kind || kind.isFile()) files.set(prefix + entry.name, path);
      if (files.size > mostFiles)
        throw new GoldensError(`${root} holds over ${count(mostFiles, "file")}. Name the folder of one run.`);
    }
    for (const name of inner) walk(folder + name + sep, `${prefix}${name}/`, [...above, real]);
  }
  walk(join(root, sep), "", []);
  return files;
}
