import { crc32 } from "node:zlib";
import type { Tensor } from "../tensor/tensor.ts";
import { readChunks } from "../tensor/values.ts";
import type { Part } from "./export.ts";

export async function checksumsOf(tensors: Map<string, Tensor>): Promise<Record<string, number>> {
  const checksums = new Map<string, number>();
  for (const [name, tensor] of tensors) {
    let crc = 0;
    for await (const chunk of readChunks(tensor)) crc = crc32(chunk, crc);
    checksums.set(name, crc);
  }
  return Object.fromEntries(checksums);
}

/** The first tensor that is not as it was exported. One that was added or removed since does not count. */
export async function changedTensor({ tensors, checksums = {} }: Part): Promise<string | undefined> {
  const now = await checksumsOf(new Map([...tensors].filter(([name]) => Object.hasOwn(checksums, name))));
  return Object.keys(now).find((name) => now[name] !== checksums[name]);
}
