import { join } from "node:path";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { readSafetensors } from "../formats/safetensors.ts";
import { asNamed } from "../run/named.ts";
import { readChunks } from "../tensor/values.ts";
import { lendChunks, sha256 } from "./checksum.ts";
import { crc32InTurn } from "./crc-threads.ts";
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

/** Refuses a file that is about to be read, if it is damaged: that would pass for a faulty kernel, or hide one. */
export async function requireIntact(folder: string, name: string, expected: Manifest["files"][string]): Promise<void> {
  if (expected.crc32 !== undefined && (await crc32InTurn(join(folder, name), expected.size)) === expected.crc32) return;
  const [problem] = await verifyFolder(folder, { [name]: expected });
  if (problem) throw new GoldensError(`${problem}. Copy, pull or capture the run again.`);
}

async function damagedTensors(path: string, sums: Record<string, string>): Promise<string[]> {
  const damaged: string[] = [];
  for (const [name, tensor] of (await readSafetensors(path)).tensors)
    if ((await sha256(readChunks(tensor))) !== sums[name]) damaged.push(name);
  return damaged;
}
