import { growMemory, instantiate, type WasmMemory } from "../../harness/wasm.ts";
import { split, type Values } from "./distance.ts";

/** MLA attention of one row in float64. `query` is `[heads, width]`; a key's first `latent` values are its value. */
export function attend(query: Float64Array, keys: Float32Array[], latent: number, scale: number) {
  const heads = split(query, query.length / keys[0]!.length);
  const weights = transpose(split(multiply(keys, transpose(heads)), keys.length));
  const logitSize = weights.map((scores) => softmax(scores, scale));
  // `output` is `[heads, latent]`. Rounding a head's logits moves it in proportion to their size.
  return { output: multiply(weights, keys, latent), logitSize };
}

/**
 * Turns scores into weights in place, and returns the size of the logits that compete. A small weight counts in full:
 * beside an attention sink, whose value is almost zero, it can make the whole output.
 */
function softmax(scores: Float64Array, scale: number): number {
  const top = scores.reduce((most, score) => Math.max(most, score * scale), -Infinity);
  const powers = scores.map((score) => Math.exp(score * scale - top));
  const total = powers.reduce((sum, power) => sum + power);
  let [logitSize, doubt] = [0, 0];
  for (let key = 0; key < scores.length; key++) {
    const [logit, weight] = [scores[key]! * scale, powers[key]! / total];
    scores[key] = weight;
    logitSize += weight * (1 - weight) * logit * logit;
    doubt += weight * (1 - weight);
  }
  return doubt > 0 ? Math.sqrt(logitSize / doubt) : 0;
}

/** Takes each row's `[heads, latent]` to its values, with weights of shape `[heads, values, latent]`. */
export function expand(outputs: Float64Array[], weights: Values, latent: number): Float64Array[] {
  const byHead = split(weights, outputs[0]!.length / latent).flatMap((own, head) => {
    const rows = outputs.map((output) => output.subarray(head * latent, (head + 1) * latent));
    return split(multiply(split(own, own.length / latent), transpose(rows)), own.length / latent);
  });
  return transpose(byHead);
}

function transpose(rows: Values[]): Float64Array[] {
  const width = rows[0]!.length;
  const columns = new Float64Array(rows.length * width);
  for (const [row, values] of rows.entries())
    for (let at = 0; at < width; at++) columns[at * rows.length + row] = values[at]!;
  return split(columns, width);
}

/** The exports of `assembly/index.ts`. */
let kernel: { memory: WasmMemory; addProduct(...sizesThenAddresses: number[]): void };

/** So many rows of `b` stay in a core's cache while every row of `a` meets them. */
const depthAtOnce = 64;

/** The product of two matrices, given as their rows. Only the first `width` columns of `b` count. */
function multiply(a: Values[], b: Values[], width = b[0]!.length): Float64Array {
  kernel ??= instantiate("dist/attention.wasm");
  // Rows that lie a large power of two apart would all fall in one set of the cache.
  const [rows, columns] = [4 * Math.ceil(a.length / 4), (4 * Math.ceil(width / 4)) | 4];
  // Memory holds some rows of `b`, the columns of `a` that meet them, and the sums.
  const [aAt, sumAt] = [depthAtOnce * columns, depthAtOnce * (columns + rows)];
  const end = sumAt + rows * columns;
  const memory = new Float64Array(growMemory(kernel.memory, 8 * end)).fill(0, 0, end);
  for (let first = 0; first < b.length; first += depthAtOnce) {
    const depth = Math.min(depthAtOnce, b.length - first);
    for (let at = 0; at < depth; at++) memory.set(b[first + at]!.subarray(0, width), at * columns);
    for (let at = 0; at < a.length; at++) memory.set(a[at]!.subarray(first, first + depth), aAt + at * depth);
    kernel.addProduct(rows, depth, columns, 8 * aAt, 0, 8 * sumAt);
  }
  for (let at = 0; at < a.length; at++)
    memory.copyWithin(at * width, sumAt + at * columns, sumAt + at * columns + width);
  return memory.slice(0, a.length * width);
}
