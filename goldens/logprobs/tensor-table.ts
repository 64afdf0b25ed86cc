import { elementCount, type Tensor } from "../tensor/tensor.ts";
import { readNative, viewInts } from "../tensor/values.ts";
import type { TokenKey, TopTable } from "./generation.ts";

/** Fills the end of a row that has fewer entries than the widest. */
export const unused = -1;

/** Two tensors of one shape, with a list in each row. Int32 and float32 are used as they are read, with no copy. */
export async function readTable(idRows: Tensor, logprobRows: Tensor, spellings: TokenKey[]): Promise<TopTable> {
  const [codes, values] = [await viewInts(idRows), await readNative(logprobRows)];
  const logprobs = values instanceof Float32Array || values instanceof Float64Array ? values : new Float64Array(values);
  const [steps, width] = [elementCount(idRows.shape.slice(0, -1)), idRows.shape.at(-1) ?? 0];
  const [starts, ends] = [new Uint32Array(steps), new Uint32Array(steps)];
  for (let step = 0; step < steps; step++) {
    let end = (step + 1) * width;
    while (end > step * width && codes[end - 1] === unused) end--;
    starts[step] = step * width;
    ends[step] = end;
  }
  return { starts, ends, codes, logprobs, spellings };
}
