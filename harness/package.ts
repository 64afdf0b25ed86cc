import { join } from "node:path";
import manifest from "../package.json" with { type: "json" };

export const version: string = manifest.version;

/** A file that ships with the package. This module and its bundle both lie one folder below the root. */
export function packageFile(path: string): string {
  return join(import.meta.dirname, "..", path);
}
