import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { GoldensError, messageOf } from "../../harness/errors.ts";

/** What a path holds: the names in a folder, or the one name of a file. */
export interface Listing {
  path: string;
  isFolder: boolean;
  folder: string;
  names: string[];
}

/** Hidden names are left out: macOS puts a `._` file beside each one that it copies. */
export function listPath(path: string): Listing {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) throw new GoldensError(`${path} does not exist`);
    if (stats.isFile()) return { path, isFolder: false, folder: dirname(path), names: [basename(path)] };
    if (!stats.isDirectory()) throw new GoldensError(`${path} is neither a file nor a folder`);
    return { path, isFolder: true, folder: path, names: readdirSync(path).filter((name) => !name.startsWith(".")) };
  } catch (error) {
    throw error instanceof GoldensError ? error : new GoldensError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

export function subfolders({ folder, names, isFolder }: Listing): Listing[] {
  const paths = isFolder ? names.map((name) => join(folder, name)) : [];
  return paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory()).map(listPath);
}
