import { growMemory, instantiate, type WasmMemory } from "../../harness/wasm.ts";
import { split, type Values } from "./distance.ts";

export interface Attended {
  /** `[heads, latent]`. */
  output: Float64Array;
  /** Per head: the size of the logits that compete. Rounding them moves the output in proportion. */
  logitSize: Float64Array;
}

/** The exports of `assembly/index.ts`. */
let kernel: { memory: WasmMemory; addProduct(rows: number, depth: number, columns: number, ...places: number[]): void };

/** So many keys stay in a core's cache while every head meets them. */
const keysAtOnce = 64;

const inFours = (count: number) => 4 * Math.ceil(count / 4);
const inBytes = (...counts: number[]) => counts.map((count) => 8 * count);

function zeroedMemory(length: number): Float64Array {
  kernel ??= instantiate("dist/attention.wasm");
  return new Float64Array(growMemory(kernel.memory, 8 * length), 0, length).fill(0);
}

/** MLA attention of one row in float64. `query` is `[heads, width]`; a key's first `latent` values are its value. */
export function attend(query: Float64Array, keys: Float32Array[], latent: number, scale: number): Attended {
  const width = keys[0]!.length;
  const heads = query.length / width;
  const [lanes, values] = [inFours(heads), inFours(latent)];
  // Memory holds some keys, then `[width, lanes]` of query, `[lanes, values]` of output and `[keys, lanes]` of weights.
  const queryAt = keysAtOnce * width;
  const outputAt = queryAt + width * lanes;
  const weightsAt = outputAt + lanes * values;
  const memory = zeroedMemory(weightsAt + inFours(keys.length) * lanes);
  const withKeys = (use: (count: number, weights: number) => void) => {
    for (let first = 0; first < keys.length; first += keysAtOnce) {
      const count = Math.min(keysAtOnce, keys.length - first);
      for (let key = 0; key < count; key++) memory.set(keys[first + key]!, key * width);
      use(count, weightsAt + first * lanes);
    }
  };

  for (let head = 0; head < heads; head++)
    for (let at = 0; at < width; at++) memory[queryAt + at * lanes + head] = query[head * width + at]!;
  withKeys((count, weights) =>
    kernel.addProduct(inFours(count), width, lanes, ...inBytes(0, width, 1, queryAt, lanes, weights, lanes)),
  );
  const scores = memory.subarray(weightsAt, weightsAt + keys.length * lanes);
  const logitSize = new Float64Array(heads).map((_, head) => softmax(scores.subarray(head), lanes, scale));
  withKeys((count, weights) =>
    kernel.addProduct(lanes, count, values, ...inBytes(weights, 1, lanes, 0, width, outputAt, values)),
  );
  const output = new Float64Array(heads * latent);
  for (let head = 0, at = outputAt; head < heads; head++, at += values)
    output.set(memory.subarray(at, at + latent), head * latent);
  return { output, logitSize };
}

/**
 * Turns every `step`th score into a weight in place, and returns the size of the logits that compete. A small weight counts in full:
 * beside an attention sink, whose value is almost zero, it can make the whole output.
 */
function softmax(scores: Float64Array, step: number, scale: number): number {
  let [top, total, logitSize, doubt] = [-Infinity, 0, 0, 0];
  const powers = new Float64Array(Math.ceil(scores.length / step));
  for (let at = 0; at < scores.length; at += step) top = Math.max(top, scores[at]! * scale);
  for (let key = 0; key < powers.length; key++) {
    powers[key] = Math.exp(scores[key * step]! * scale - top);
    total += powers[key]!;
  }
  for (let key = 0; key < powers.length; key++) {
    const logit = scores[key * step]! * scale;
    const weight = powers[key]! / total;
    scores[key * step] = weight;
    logitSize += weight * (1 - weight) * logit * logit;
    doubt += weight * (1 - weight);
  }
  return doubt > 0 ? Math.sqrt(logitSize / doubt) : 0;
}

/** Takes each row's `[heads, latent]` to its values, with weights of shape `[heads, values, latent]`. */
export function expand(outputs: Float64Array[], weights: Values, latent: number): Float64Array[] {
  const heads = outputs[0]!.length / latent;
  const [values, lanes] = [weights.length / heads / latent, inFours(outputs.length)];
  // Memory holds one head's weights, then its `[latent, lanes]` of outputs and its `[values, lanes]` of results.
  const outputsAt = inFours(values) * latent;
  const resultsAt = outputsAt + latent * lanes;
  const memory = zeroedMemory(resultsAt + inFours(values) * lanes);
  const results = outputs.map(() => new Float64Array(heads * values));
  for (const [head, own] of split(weights, heads).entries()) {
    memory.fill(0, resultsAt).set(own);
    for (const [row, output] of outputs.entries())
      for (let at = 0; at < latent; at++) memory[outputsAt + at * lanes + row] = output[head * latent + at]!;
    kernel.addProduct(inFours(values), latent, lanes, ...inBytes(0, latent, 1, outputsAt, lanes, resultsAt, lanes));
    for (const [row, result] of results.entries())
      for (let at = 0; at < values; at++) result[head * values + at] = memory[resultsAt + at * lanes + row]!;
  }
  return results;
}
