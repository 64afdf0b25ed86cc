import { toFloat32 } from "../../tensor/convert.ts";
import type { Tensor } from "../../tensor/tensor.ts";
import { readChunks } from "../../tensor/values.ts";
import { encodeZip } from "../zip/write.ts";
import { numpyCodes } from "./descr.ts";
import { npyMagic } from "./read.ts";

/** numpy has neither bf16 nor fp8, so those are widened to float32, which is exact. */
export async function* encodeNpy(given: Tensor): AsyncGenerator<Uint8Array> {
  const tensor = numpyCodes[given.dtype] ? given : toFloat32(given);
  const shape = tensor.shape.map((size) => `${size},`).join(" ");
  const text = `${npyMagic}\x01\0\0\0{'descr': '<${numpyCodes[tensor.dtype]}', 'fortran_order': False, 'shape': (${shape})}`;
  const header = Buffer.from(`${text.padEnd(Math.ceil((text.length + 1) / 64) * 64 - 1)}\n`, "latin1");
  header.writeUInt16LE(header.length - 10, 8);
  yield header;
  yield* readChunks(tensor);
}

export function encodeNpz(tensors: Map<string, Tensor>): AsyncGenerator<Uint8Array> {
  return encodeZip([...tensors].map(([name, tensor]) => ({ name: `${name}.npy`, chunks: encodeNpy(tensor) })));
}
