// A benchmark that uses this takes `[FOLDER [PATTERN]]`: it keeps its inputs in the folder, and runs the groups that match.
import { existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const [kept, pattern = ""] = process.argv.slice(2);
const root = kept ?? mkdtempSync(join(tmpdir(), "goldens-bench-"));
if (!kept) process.on("exit", () => rmSync(root, { recursive: true }));

export const isWanted = (title: string) => new RegExp(pattern).test(title);
export const inWorkspace = (...names: string[]) => join(root, ...names);
export const remove = (...paths: string[]) => {
  for (const path of paths) rmSync(path, { recursive: true, force: true });
};

/** The path of an input, which is made unless an earlier run left it. */
export async function input(name: string, make: (path: string) => Promise<unknown>): Promise<string> {
  const path = inWorkspace(name);
  if (existsSync(path)) return path;
  remove(`${path}.draft`);
  await make(`${path}.draft`);
  renameSync(`${path}.draft`, path);
  return path;
}

/** Frees the disk for the next group. */
export function discard(path: string): void {
  if (!kept) remove(path);
}
