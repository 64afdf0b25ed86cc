import type { Generation, TokenKey, TopLogprobs } from "../logprobs/generation.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { readInts, readValues, tensorFromArray } from "../tensor/values.ts";
import type { CaseFacts } from "./manifest.ts";

export type TokenPass = "decode" | "production";

/** Fills a step that has fewer entries than the widest. Ids below it stand for tokens known only by their text. */
const unused = -1;

/** Makes a function that gives every token a number, noting in `tokenText` those that had none. */
export function tokenNumbering(tokenText: Record<string, string>): (key: TokenKey) => number {
  const numbers = new Map<string, number>();
  return (key) => {
    if (typeof key === "number") return key;
    if (!numbers.has(key)) numbers.set(key, unused - 1 - numbers.size);
    tokenText[numbers.get(key)!] = key;
    return numbers.get(key)!;
  };
}

export function encodeGeneration(
  prefix: string,
  { tokens, logprobs, top = [], choices }: Generation,
  numberOf: (key: TokenKey) => number,
): [string, Tensor][] {
  const width = top.reduce((widest, { keys }) => Math.max(widest, keys.length), 0);
  const topIds = new Int32Array(top.length * width).fill(unused);
  const topLogprobs = new Float32Array(topIds.length);
  top.forEach((step, at) => {
    topIds.set(Array.from(step.keys, numberOf), at * width);
    topLogprobs.set(step.logprobs, at * width);
  });
  const tensors = {
    tokens: tensorFromArray(Int32Array.from(tokens, numberOf)),
    logprobs: tensorFromArray(Float32Array.from(logprobs)),
    topIds: tensorFromArray(topIds, [top.length, width]),
    topLogprobs: tensorFromArray(topLogprobs, [top.length, width]),
    ...(choices && { choices: tensorFromArray(Int32Array.from(choices, numberOf)) }),
  };
  return Object.entries(tensors).map(([name, tensor]) => [`${prefix}/${name}`, tensor]);
}

export async function decodeGeneration(
  prefix: string,
  tensors: Map<string, Tensor>,
  { name, prompt, promptIds, text }: CaseFacts & { promptIds?: number[] },
  tokenText: Record<string, string>,
): Promise<Generation | undefined> {
  const [tokens, logprobs, topIds, topLogprobs, choices] = [
    "tokens",
    "logprobs",
    "topIds",
    "topLogprobs",
    "choices",
  ].map((field) => tensors.get(`${prefix}/${field}`));
  if (!tokens || !logprobs || !topIds || !topLogprobs) return undefined;
  const keysOf = (ids: Int32Array) => Array.from(ids, (id) => (id < unused ? (tokenText[id] ?? "") : id));
  const [steps = 0, width = 0] = topIds.shape;
  const [ids, values] = [await readInts(topIds), await readValues(topLogprobs)];
  const top = Array.from({ length: steps }, (_, step): TopLogprobs => {
    const row = ids.subarray(step * width, (step + 1) * width);
    const used = row.subarray(0, row.includes(unused) ? row.indexOf(unused) : width);
    return {
      keys: used[0]! < unused ? keysOf(used) : used,
      logprobs: values.subarray(step * width, step * width + used.length),
    };
  });
  return {
    name,
    prompt,
    promptIds,
    text,
    tokens: keysOf(await readInts(tokens)),
    logprobs: await readValues(logprobs),
    top: steps > 0 ? top : undefined,
    choices: choices && keysOf(await readInts(choices)),
  };
}
