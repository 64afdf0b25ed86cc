import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { GoldensError } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { readText } from "../../harness/text.ts";
import { fromCheckedJson } from "./checked-json.ts";
import { contradictionIn } from "./contradiction.ts";
import { type Manifest, manifestName, manifestSchema } from "./manifest.ts";

/** A large model's manifest has ten thousand values, which this checks several times as fast. */
const compiledSchema = z.compile(manifestSchema);
const remedy = "Capture or pull the run again, or in a store push it with --replace.";

export async function readManifest(folder: string): Promise<Manifest> {
  const path = join(folder, manifestName);
  if (!existsSync(path))
    throw new GoldensError(
      `${folder} ${existsSync(folder) ? `is not a capture: it has no ${manifestName}` : "does not exist"}`,
    );
  return parseManifest(await readText(path), path);
}

export function parseManifest(text: string, source: string): Manifest {
  const manifest = parseWith(compiledSchema, fromCheckedJson(text, source, remedy), source);
  const contradiction = manifest.format === 1 && contradictionIn(manifest);
  if (contradiction) throw new GoldensError(`${source} is damaged (${contradiction}). ${remedy}`);
  return manifest;
}
