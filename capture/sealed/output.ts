import { createReadStream, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { sha256 } from "../../goldens/run-folder/checksum.ts";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { readText } from "../../harness/text.ts";
import { sealedFiles } from "./layout.ts";

const file = z.object({ size: z.int().positive(), sha256: z.string() });
const indexSchema = z.object({
  /** What the job's command overrode. */
  model: z.string().nullable(),
  engine: z.record(z.string(), z.unknown()),
  files: z.object({ [sealedFiles.plan]: file, [sealedFiles.dumpedInputs]: file, [sealedFiles.replies]: file }),
  /** Why the job stopped early, if it lived to say. */
  stop: z.string().optional(),
  /** Set where the engine was the cause, with the error that the probe raised. */
  crash: z.object({ reported: z.string().nullable() }).optional(),
});

export type OutputIndex = z.output<typeof indexSchema>;

const remedy = "Copy the output folder again.";

/** Reads an output's index, and refuses the folder unless its files match it. */
export async function checkOutput(folder: string): Promise<OutputIndex> {
  const index = await readJson(join(folder, sealedFiles.index), indexSchema);
  for (const [name, expected] of Object.entries(index.files)) {
    const path = join(folder, name);
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    if (size === undefined) throw new GoldensError(`${path} is missing. ${remedy}`);
    if (size < expected.size)
      throw new GoldensError(`${path} has ${size} bytes where the job wrote ${expected.size}. ${remedy}`);
    if ((await sha256(readCommitted(folder, name, index))) !== expected.sha256)
      throw new GoldensError(`${path} does not match its checksum. ${remedy}`);
  }
  return index;
}

/** A job that was cut leaves the start of one more reply, which its index does not count. */
export function readCommitted(folder: string, name: string, { files }: OutputIndex): AsyncIterable<Buffer> {
  return createReadStream(join(folder, name), { end: files[name]!.size - 1, highWaterMark: 2 ** 20 });
}

export async function readJson<Schema extends z.ZodType>(path: string, schema: Schema): Promise<z.output<Schema>> {
  if (!existsSync(path)) throw new GoldensError(`${path} is missing. ${remedy}`);
  const text = await readText(path);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new GoldensError(`${path} is damaged (${messageOf(error)}). ${remedy}`);
  }
  return parseWith(schema, value, path);
}
