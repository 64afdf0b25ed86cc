import { resolve } from "node:path";
import { GoldensError } from "../../harness/errors.ts";

/** Refuses a mistyped URL, which would otherwise become a local folder that nobody else sees. */
export function schemeOf(location: string): string | undefined {
  const scheme = /^([a-z][a-z\d+]+):\/\//i.exec(location)?.[1]?.toLowerCase();
  if (scheme === undefined && /^\s*((s3|hf)(:|;?\/\/)|[a-z][a-z\d+]+:[/\\])/i.test(location))
    throw new GoldensError(
      `${location} looks like a mistyped store. Write s3://BUCKET/PATH or hf://datasets/OWNER/NAME, or start a local path with ./`,
    );
  return scheme;
}

/** For what can be written only to a disk. */
export function requireLocal(path: string, flag: string): void {
  if (isRemote(path)) throw new GoldensError(`${flag} takes a path on this machine, and ${path} is not one`);
}

export function isRemote(location: string): boolean {
  return schemeOf(location) !== undefined;
}

/** A location from a config file, whose relative paths start at the file's folder. */
export function resolveLocation(folder: string, location: string): string {
  return isRemote(location) ? location : resolve(folder, location);
}

export function joinKey(...parts: string[]): string {
  return parts
    .map((part) => part.replace(/\/+$/, ""))
    .filter(Boolean)
    .join("/");
}
