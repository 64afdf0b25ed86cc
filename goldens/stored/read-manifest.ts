import { join } from "node:path";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { readText } from "../../harness/text.ts";
import { formatVersion, type Manifest, manifestName, manifestSchema } from "./manifest.ts";

export async function readManifest(folder: string): Promise<Manifest> {
  const path = join(folder, manifestName);
  return parseManifest(await readText(path), path);
}

export function parseManifest(text: string, source: string): Manifest {
  let value: { format?: unknown } | null;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new GoldensError(`${source} is damaged (${messageOf(error)}). Capture or pull the run again.`);
  }
  if (typeof value?.format === "number" && value.format > formatVersion)
    throw new GoldensError(
      `${source} is in format ${value.format}, and this release reads ${formatVersion}. Upgrade goldens.`,
    );
  return parseWith(manifestSchema, value, source);
}
