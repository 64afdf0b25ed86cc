import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { readText } from "../../harness/text.ts";
import { formatVersion, type Manifest, manifestName, manifestSchema } from "./manifest.ts";

/** A large model's manifest has ten thousand values, which this checks several times as fast. */
const compiledSchema = z.compile(manifestSchema);

export async function readManifest(folder: string): Promise<Manifest> {
  const path = join(folder, manifestName);
  if (!existsSync(path))
    throw new GoldensError(
      `${folder} ${existsSync(folder) ? `is not a capture: it has no ${manifestName}` : "does not exist"}`,
    );
  return parseManifest(await readText(path), path);
}

export function parseManifest(text: string, source: string): Manifest {
  let value: { format?: unknown } | null;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new GoldensError(
      `${source} is damaged (${messageOf(error)}). Capture or pull the run again, or in a store push it with --replace.`,
    );
  }
  if (typeof value?.format === "number" && value.format > formatVersion)
    throw new GoldensError(
      `${source} is in format ${value.format}, and this release reads ${formatVersion}. Upgrade goldens.`,
    );
  return parseWith(compiledSchema, value, source);
}
