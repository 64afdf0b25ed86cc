import { homedir } from "node:os";
import { join } from "node:path";

export function cacheFolder(): string {
  const { GOLDENS_CACHE, XDG_CACHE_HOME } = process.env;
  return GOLDENS_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "goldens", "runs");
}
