import { readValueRange } from "../../tensor/convert.ts";
import { dtypeBytes } from "../../tensor/dtype.ts";
import { elementCount, type Tensor } from "../../tensor/tensor.ts";
import { readBytes } from "../../tensor/values.ts";

const valuesAtOnce = 2 ** 20;

/** Dtypes may differ, because numpy's formats widen bfloat16. */
export async function haveSameValues(one: Tensor, other: Tensor | undefined): Promise<boolean> {
  const count = elementCount(one.shape);
  if (!other || elementCount(other.shape) !== count) return false;
  const read = async (tensor: Tensor, first: number, last: number) =>
    one.dtype === other.dtype
      ? readBytes(tensor, first * dtypeBytes[one.dtype], last * dtypeBytes[one.dtype])
      : new Uint8Array((await readValueRange(tensor, first, last)).buffer);
  for (let first = 0; first < count; first += valuesAtOnce) {
    const last = Math.min(count, first + valuesAtOnce);
    if (Buffer.compare(await read(one, first, last), await read(other, first, last)) !== 0) return false;
  }
  return true;
}
