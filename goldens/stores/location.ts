import { resolve } from "node:path";

export function schemeOf(location: string): string | undefined {
  return /^([a-z][a-z\d+]+):\/\//i.exec(location)?.[1]?.toLowerCase();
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
