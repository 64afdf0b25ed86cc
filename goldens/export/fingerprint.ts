import { createHash } from "node:crypto";
import { readValueRange } from "../tensor/convert.ts";
import { elementCount, type Tensor } from "../tensor/tensor.ts";
import { readBytes } from "../tensor/values.ts";
import { contextName } from "./export.ts";

/** At each end. A deep layer's results can take gigabytes. */
const valuesToRead = 2 ** 16;

/** Changes when a kernel's result is saved into an export, and not with the format that holds it. */
export async function fingerprint(tensors: Map<string, Tensor>): Promise<string> {
  const hash = createHash("sha256");
  for (const name of [...tensors.keys()].filter((own) => own !== contextName).sort()) {
    const tensor = tensors.get(name)!;
    hash.update(name);
    if (!/(output|topk_ids|topk_indices)$/.test(name)) continue;
    const length = elementCount(tensor.shape);
    for (const from of [0, Math.max(0, length - valuesToRead)])
      hash.update(await readValueRange(tensor, from, Math.min(length, from + valuesToRead)));
  }
  return hash.digest("hex").slice(0, 16);
}

/** Whether these are an export's tensors as it was written. */
export async function isUntouched(tensors: Map<string, Tensor>): Promise<boolean> {
  const context = tensors.get(contextName);
  if (context?.dtype !== "U8") return false;
  const [, stored] =
    /"fingerprint":"(\w+)"(,"checksum":"\w+")?\}$/.exec(Buffer.from(await readBytes(context)).toString()) ?? [];
  return stored === undefined || stored === (await fingerprint(tensors));
}
