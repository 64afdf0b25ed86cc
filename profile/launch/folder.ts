import { existsSync } from "node:fs";
import { mkdir, readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { requireLocal } from "../../goldens/stores/location.ts";
import { GoldensError } from "../../harness/errors.ts";

export function outputFolder(out: string | undefined, configFolder: string, kind: string): string {
  if (out !== undefined) requireLocal(out, "--out");
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  return resolve(out ?? join(configFolder, ".goldens", "bench", `${kind}-${time}`));
}

/** A folder with files in it is refused, so that an earlier run's result can neither pass for this one's nor be lost. */
export async function claimFolder(out: string, subfolders: string[]): Promise<void> {
  if (existsSync(out) && (await readdir(out)).length > 0)
    throw new GoldensError(`${out} is not empty. Choose a new folder with --out.`);
  for (const folder of subfolders) await mkdir(join(out, folder), { recursive: true });
}
