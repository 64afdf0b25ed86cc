import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { shellWord } from "../../harness/shell.ts";
import { placeOf } from "./place.ts";

/** Where the run at `target` is kept once it is replaced at this time. Later times sort later. */
export function keptPath(target: string, time: Date): string {
  return `${resolve(target)}.until-${time.toISOString().replace(/[-:.]/g, "")}`;
}

/** The run that was last replaced at `target`, if it was kept. */
export function lastKept(target: string): string | undefined {
  const [path, name] = [resolve(target), basename(resolve(target))];
  const siblings = existsSync(`${dirname(path)}/`) ? readdirSync(dirname(path)) : [];
  const suffixes = siblings.flatMap((sibling) => (sibling.startsWith(name) ? [sibling.slice(name.length)] : []));
  const last = suffixes.filter((suffix) => /^\.until-\d{8}T\d{9}Z$/.test(suffix)).sort();
  return last.length > 0 ? path + last.at(-1) : undefined;
}

/** A reader changes nothing, so it only says where a run is whose replacement was cut off. */
export function requireNotSetAside(target: string): void {
  if (existsSync(target) || !existsSync(`${dirname(target)}/`)) return;
  const place = placeOf(target);
  const kept = lastKept(place);
  if (kept)
    throw new GoldensError(
      `${target} does not exist. The run that was last replaced there is whole: \`mv ${shellWord(kept)} ${shellWord(place === resolve(target) ? target : place)}\` puts it back.`,
    );
}
