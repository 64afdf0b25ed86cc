import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isRemote } from "../stores/location.ts";
import type { Manifest } from "./manifest.ts";

/**
 * The file that marks a replay as outdated: beside it, or in the project's folder for one in a store. The run stays as
 * it was. The file holds the run's time, so it says nothing of any other.
 */
export function outdatedMark(location: string, project: string): string {
  const name = isRemote(location) ? join(project, ".goldens", encodeURIComponent(location).slice(-200)) : location;
  return `${resolve(name)}.outdated`;
}

/** Marks an earlier replay as outdated until `replace` has succeeded: it shows a port from before the last change. */
export async function outdating<Result>(
  mark: string,
  earlier: Partial<Manifest> | undefined,
  replace: () => Promise<Result>,
): Promise<Result> {
  if (earlier?.kind === "replay") {
    mkdirSync(dirname(mark), { recursive: true });
    writeFileSync(mark, String(earlier.createdAt));
  }
  const result = await replace();
  rmSync(mark, { force: true });
  return result;
}

export function isOutdated(mark: string, manifest: Manifest | undefined): manifest is Manifest {
  // A full disk leaves the file empty.
  return manifest !== undefined && existsSync(mark) && manifest.createdAt.startsWith(readFileSync(mark, "utf8"));
}
