import { extname } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { encodeNpy, encodeNpz } from "./numpy/write.ts";
import { writeWhole } from "./output.ts";
import { encodeSafetensors } from "./safetensors.ts";
import { encodePt } from "./torch/write.ts";

type Encoder = (tensors: Map<string, Tensor>, metadata?: Record<string, string>) => AsyncIterable<Uint8Array>;

async function* encodeOnlyTensor(tensors: Map<string, Tensor>): AsyncGenerator<Uint8Array> {
  if (tensors.size !== 1) throw new Error(`a .npy file holds one array, not ${tensors.size}. Use .npz`);
  for (const tensor of tensors.values()) yield* encodeNpy(tensor);
}

const encoders = new Map<string, Encoder>([
  [".safetensors", encodeSafetensors],
  [".npz", encodeNpz],
  [".npy", encodeOnlyTensor],
  [".pt", encodePt],
  [".pth", encodePt],
]);

/** Writes in the format that the extension names. Only safetensors has a place for `metadata`. */
export async function writeTensorFile(
  path: string,
  tensors: Map<string, Tensor>,
  metadata?: Record<string, string>,
): Promise<void> {
  const encode = encoders.get(extname(path).toLowerCase());
  if (!encode)
    throw new GoldensError(`cannot tell a format from ${path}. End it in ${[...encoders.keys()].join(", ")}`);
  await writeWhole(path, encode(tensors, metadata));
}
