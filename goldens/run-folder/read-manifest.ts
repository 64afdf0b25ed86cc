import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { explained, GoldensError, hasCode } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { decodeText } from "../../harness/text.ts";
import { fromCheckedJson } from "./checked-json.ts";
import { contradictionIn } from "./contradiction.ts";
import { type Manifest, manifestName, manifestSchema } from "./manifest.ts";

export interface StoredManifest {
  manifest: Manifest;
  /** They tell one run from another. */
  manifestBytes: Buffer;
}

/** A large model's manifest has ten thousand values, which this checks several times as fast. */
const compiledSchema = z.compile(manifestSchema);
const remedy = "Capture or pull the run again, or in a store push it with --replace.";

export async function readLocalRun(folder: string): Promise<StoredManifest> {
  const path = join(folder, manifestName);
  const bytes = await readFile(path).catch((error: unknown) => {
    if (!hasCode(error, "ENOENT", "ENOTDIR")) throw explained(error, `cannot read ${path}`);
    throw new GoldensError(
      `${folder} ${existsSync(folder) ? `is not a capture: it has no ${manifestName}` : "does not exist"}`,
    );
  });
  return parseManifest(bytes, path);
}

export async function readManifest(folder: string): Promise<Manifest> {
  return (await readLocalRun(folder)).manifest;
}

export function parseManifest(manifestBytes: Buffer, source: string): StoredManifest {
  const manifest = parseWith(
    compiledSchema,
    fromCheckedJson(decodeText(manifestBytes, source), source, remedy),
    source,
  );
  const contradiction = manifest.format === 1 && contradictionIn(manifest);
  if (contradiction) throw new GoldensError(`${source} is damaged (${contradiction}). ${remedy}`);
  return { manifest, manifestBytes };
}
