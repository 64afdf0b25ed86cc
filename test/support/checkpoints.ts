import { cpSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readSafetensors, writeSafetensors } from "../../goldens/formats/safetensors.ts";
import { groupBy } from "../../harness/group.ts";

/** A checkpoint with a file for each layer, as if only those of `layers` had been downloaded. Its index lists them all. */
export async function keepLayers(model: string, folder: string, layers: number[]) {
  mkdirSync(folder, { recursive: true });
  for (const name of readdirSync(model).filter((file) => file.endsWith(".json")))
    cpSync(join(model, name), join(folder, name));
  const { tensors, metadata } = await readSafetensors(join(model, "model.safetensors"));
  const fileOf = (name: string) => `${/\.layers\.(\d+)\./.exec(name)?.[1] ?? "outer"}.safetensors`;
  for (const [file, own] of groupBy(tensors, ([name]) => fileOf(name)))
    if (file.startsWith("outer") || layers.includes(Number.parseInt(file, 10)))
      await writeSafetensors(join(folder, file), new Map(own), metadata);
  const weight_map = Object.fromEntries([...tensors.keys()].map((name) => [name, fileOf(name)]));
  writeFileSync(join(folder, "model.safetensors.index.json"), JSON.stringify({ metadata: {}, weight_map }));
  return folder;
}
