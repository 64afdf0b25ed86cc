import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Flaw } from "../run/run.ts";
import { isRemote } from "../stores/location.ts";
import type { Manifest } from "./manifest.ts";
import { placeOf } from "./place.ts";

/** The file that marks a replay as outdated: beside it, or in the project's folder for one in a store. */
function markOf(location: string, project: string): string {
  const name = isRemote(location)
    ? join(project, ".goldens", encodeURIComponent(location.replace(/\/+$/, "")).slice(-200))
    : location;
  return `${placeOf(name)}.outdated`;
}

/** The run stays as it was. The mark holds for replays made up to `time`, so it says nothing of a later one. */
export function markOutdated(location: string, project: string, time: string): void {
  const mark = markOf(location, project);
  mkdirSync(dirname(mark), { recursive: true });
  writeFileSync(mark, time);
}

export function clearOutdated(location: string, project: string): void {
  rmSync(markOf(location, project), { force: true });
}

export const isMarked = (folder: string): boolean => existsSync(markOf(folder, "."));

export function outdatedFlaws(location: string, project: string, manifest: Manifest | undefined): Flaw[] {
  const mark = markOf(location, project);
  if (manifest?.kind !== "replay" || !existsSync(mark)) return [];
  const time = readFileSync(mark, "utf8");
  // A full disk leaves the file empty.
  if (!manifest.createdAt.startsWith(time) && manifest.createdAt > time) return [];
  const message = `it is outdated: a replay into ${location} was asked for after this one of ${manifest.createdAt}, and has not replaced it. Replay again, or remove ${mark} to judge the old one`;
  return [{ message }];
}
