import { commonNames } from "../../goldens/dumps/roles/names.ts";
import { dtypeBytes, isFloat } from "../../goldens/tensor/dtype.ts";
import { elementCount, type Tensor, tensorFromBytes } from "../../goldens/tensor/tensor.ts";
import { readBytes, readValues } from "../../goldens/tensor/values.ts";
import type { TensorPair } from "../kernel/measure-rows.ts";

const besideIds = /^(top_?k|experts?|routing|router|gate)_?(weights?|scores?|values?|probs?)$/;
/** Sorting more would take many seconds. */
const mostPicks = 2 ** 24;

const parentOf = (name: string) => name.replace(/[^./]*$/, "");
const keyOf = (name: string) => name.slice(parentOf(name).length).toLowerCase();

/**
 * A top-k kernel may list a row's picks in any order. This puts the candidate's ids, and the weights beside them, in the
 * golden's order. Returns the names of the pairs that it changed.
 */
export async function matchTopKOrder(pairs: Map<string, TensorPair>): Promise<string[]> {
  const changed: string[] = [];
  for (const [name, ids] of pairs) {
    const { dtype, shape } = ids.golden;
    const fits = (pair: TensorPair) => [pair.golden, pair.candidate].every((own) => own.shape.join() === shape.join());
    const areIds = !isFloat(dtype) && shape.length > 1 && commonNames.expertIds.some((own) => own.test(keyOf(name)));
    const order = areIds && fits(ids) && elementCount(shape) <= mostPicks && (await goldenOrder(ids));
    if (!order) continue;
    for (const [other, pair] of pairs) {
      const isBeside = parentOf(other) === parentOf(name) && besideIds.test(keyOf(other)) && fits(pair);
      if (other !== name && (!isBeside || changed.includes(other))) continue;
      pair.candidate = await reordered(pair.candidate, order);
      changed.push(other);
    }
  }
  return changed;
}

/** For each of the golden's picks, where the candidate has it. A row with other picks stays. Nothing, if none moves. */
async function goldenOrder({ golden, candidate }: TensorPair): Promise<Int32Array | undefined> {
  const [ours, theirs, width] = [await readValues(golden), await readValues(candidate), golden.shape.at(-1)!];
  const order = new Int32Array(ours.length).map((_, at) => at);
  for (let start = 0; start < order.length; start += width) {
    const byId = (ids: Float64Array) => order.slice(start, start + width).sort((a, b) => ids[a]! - ids[b]!);
    const [to, from] = [byId(ours), byId(theirs)];
    if (to.every((place, rank) => ours[place] === theirs[from[rank]!]))
      for (const [rank, place] of to.entries()) order[place] = from[rank]!;
  }
  return order.some((from, to) => from !== to) ? order : undefined;
}

async function reordered(tensor: Tensor, order: Int32Array): Promise<Tensor> {
  const [bytes, size] = [await readBytes(tensor), dtypeBytes[tensor.dtype]];
  const moved = new Uint8Array(bytes.length).map((_, at) => bytes[order[Math.floor(at / size)]! * size + (at % size)]!);
  return tensorFromBytes(tensor.dtype, tensor.shape, moved);
}
