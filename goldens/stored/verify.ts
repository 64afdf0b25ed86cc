import { join } from "node:path";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { readSafetensors } from "../formats/safetensors.ts";
import { asNamed } from "../run/named.ts";
import type { Run } from "../run/run.ts";
import { readChunks } from "../tensor/values.ts";
import { lendChunks, sha256 } from "./checksum.ts";
import type { Manifest } from "./manifest.ts";

/** Says what is damaged among a run's files: nothing, if all match their checksums. It calls the folder `location`. */
export async function verifyFolder(folder: string, files: Manifest["files"], location = folder): Promise<string[]> {
  const problems: string[] = [];
  for (const [name, expected] of Object.entries(files)) {
    const path = join(folder, name);
    try {
      if ((await sha256(lendChunks(path))) === expected.sha256) continue;
      const damaged = await damagedTensors(path, expected.tensors);
      problems.push(`${path} does not match its checksum, in ${damaged.join(", ") || "its header"}`);
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return problems.map((problem) => asNamed(problem, { folder, location }));
}

/** Refuses a run whose tokens, or whose rows of these layers, are damaged. Other tools' files have no checksums. */
export async function verifyLayers({ location, folder = location, manifest }: Run, layers: number[]): Promise<void> {
  const files = Object.entries(manifest?.files ?? {}).filter(
    ([, { layer }]) => layer === undefined || layers.includes(layer),
  );
  const [problem] = await verifyFolder(folder, Object.fromEntries(files), location);
  if (problem) throw new GoldensError(`${problem}. Copy, pull or capture the run again.`);
}

async function damagedTensors(path: string, sums: Record<string, string>): Promise<string[]> {
  const damaged: string[] = [];
  for (const [name, tensor] of (await readSafetensors(path)).tensors)
    if ((await sha256(readChunks(tensor))) !== sums[name]) damaged.push(name);
  return damaged;
}
