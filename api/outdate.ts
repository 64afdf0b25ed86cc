import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { manifestName } from "../goldens/run-folder/manifest.ts";
import { markOutdated } from "../goldens/run-folder/outdated.ts";
import { isRemote } from "../goldens/stores/location.ts";
import { peekManifest } from "../goldens/stores/transfer.ts";
import { type ConfigOption, configPath, loadConfig } from "../harness/config/load.ts";
import type { Config } from "../harness/config/schema.ts";
import { defaultLocation } from "./runs.ts";

/**
 * Marks the replay that a new one is to replace, which shows a port from before the last change. It works with a
 * config that cannot be read, and asks no store. `others` are further places that may have been meant.
 */
export async function outdateCandidates(
  options: ConfigOption & { out?: string },
  others: string[] = [],
): Promise<void> {
  const config = await loadConfig(options).catch((): Config => ({ folder: dirname(configPath(options) ?? ".") }));
  const target = options.out ?? defaultLocation(config, "candidate");
  if (isRemote(target)) markOutdated(target, config.folder, new Date().toISOString());
  for (const location of [target, ...others]) {
    const path = join(location, manifestName);
    const { kind, createdAt } = existsSync(path) ? peekManifest(readFileSync(path)) : {};
    if (kind === "replay") markOutdated(location, config.folder, String(createdAt));
  }
}
