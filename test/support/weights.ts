import { cpSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readSafetensors, writeSafetensors } from "../../goldens/formats/safetensors.ts";
import { readValues, tensorFromArray } from "../../goldens/tensor/values.ts";

/**
 * Copies a checkpoint with some weights changed. Each edit is a pattern for their names, and either a function from a
 * value, its row and its column to the new value, or the arguments of `replace` that name the weight to take instead.
 */
export async function editWeights(model, folder, edits) {
  mkdirSync(folder, { recursive: true });
  for (const name of readdirSync(model).filter((file) => file.endsWith(".json")))
    cpSync(join(model, name), join(folder, name));
  const { tensors, metadata } = await readSafetensors(join(model, "model.safetensors"));
  const edited = new Map(tensors);
  for (const [pattern, edit] of edits) {
    const names = [...tensors.keys()].filter((name) => pattern.test(name));
    if (names.length === 0) throw new Error(`no weight matches ${pattern}`);
    for (const name of names) {
      const { shape } = tensors.get(name);
      const values = await readValues(tensors.get(typeof edit === "object" ? name.replace(...edit) : name));
      const width = shape[1] ?? 1;
      const changed =
        typeof edit === "object" ? values : values.map((value, at) => edit(value, Math.floor(at / width), at % width));
      edited.set(name, tensorFromArray(Float32Array.from(changed), shape));
    }
  }
  await writeSafetensors(join(folder, "model.safetensors"), edited, metadata);
  return folder;
}

export const times = (factor) => (value) => value * factor;
