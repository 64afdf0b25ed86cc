import { concatRows } from "../../tensor/concat.ts";
import { isFloat } from "../../tensor/dtype.ts";
import { sumTensors } from "../../tensor/sum.ts";
import { byteLength, elementCount, type Tensor } from "../../tensor/tensor.ts";
import { readBytes } from "../../tensor/values.ts";

/** The outputs of row-parallel layers, which SGLang often reduces only later, with the next norm. */
const partialSums = /(^|\.)(self_attn|mlp|o_proj|down_proj|experts|shared_experts)(\.output)?(\.0)?$/;

function concat(parts: Tensor[], axis: number): Tensor {
  if (axis === 0) return concatRows(parts);
  const { dtype, shape } = parts[0]!;
  const run = byteLength(parts[0]!) / elementCount(shape.slice(0, axis));
  const joined = run * parts.length;
  const source = async (start: number, end: number) => {
    const [first, last] = [Math.floor(start / joined), Math.ceil(end / joined)];
    const bytes = new Uint8Array((last - first) * joined);
    for (const [rank, part] of parts.entries()) {
      const shard = await readBytes(part, first * run, last * run);
      for (let at = 0; at < last - first; at++)
        bytes.set(shard.subarray(at * run, (at + 1) * run), at * joined + rank * run);
    }
    return bytes.subarray(start - first * joined, end - first * joined);
  };
  return { dtype, shape: shape.with(axis, shape[axis]! * parts.length), source };
}

async function sameBytes(a: Tensor, b: Tensor): Promise<boolean> {
  const length = byteLength(a);
  if (length !== byteLength(b)) return false;
  // Ranks that differ mostly do so from the first values on.
  for (let start = 0, end = 0; start < length; start = end) {
    end = Math.min(length, start + Math.min(2 ** 20, 4096 + 8 * start));
    if (Buffer.compare(await readBytes(a, start, end), await readBytes(b, start, end))) return false;
  }
  return true;
}

/**
 * The whole of a tensor that several ranks dumped, so that runs of different sizes compare. `dims` is the dump's own
 * word, such as `t h[tp]` or `t h[tp:partial]`. Where nothing says how the parts fit, there is no answer.
 */
export async function mergeRanks(name: string, parts: Tensor[], dims = ""): Promise<Tensor | undefined> {
  const [first, ...rest] = parts as [Tensor, ...Tensor[]];
  if (rest.some(({ dtype, shape }) => dtype !== first.dtype || shape.join() !== first.shape.join())) return undefined;
  const axes = dims.split("#")[0]!.trim().split(/\s+/);
  const sharded = axes.findIndex((axis) => /[[(](attn_|moe_)?tp[\])]/.test(axis));
  if (rest.length > 0 && sharded >= 0 && axes.length === first.shape.length) return concat(parts, sharded);
  let replicated = true;
  for (const part of rest) replicated &&= await sameBytes(first, part);
  if (replicated) return first;
  return isFloat(first.dtype) && (dims.includes("partial") || partialSums.test(name)) ? sumTensors(parts) : undefined;
}
