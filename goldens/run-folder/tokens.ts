import type { Generation, TokenKey } from "../logprobs/generation.ts";
import { readTable, unused } from "../logprobs/tensor-table.ts";
import { keyOf, mirror, tableOf } from "../logprobs/top-table.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { readInts, readValues, tensorFromArray } from "../tensor/values.ts";
import type { CaseFacts, Manifest } from "./manifest.ts";

export type TokenPass = "decode" | "production";

/** Makes a function that gives every token a number, noting in `tokenText` those that had none. */
export function tokenNumbering(tokenText: Record<string, string>): (key: TokenKey) => number {
  const numbers = new Map<string, number>();
  return (key) => {
    if (typeof key === "number") return key;
    if (!numbers.has(key)) {
      tokenText[mirror(numbers.size)] = key;
      numbers.set(key, mirror(numbers.size));
    }
    return numbers.get(key)!;
  };
}

export function encodeGeneration(
  prefix: string,
  { tokens, logprobs, top = [], choices }: Generation,
  numberOf: (key: TokenKey) => number,
): [string, Tensor][] {
  const table = tableOf(top);
  const { starts, ends } = table;
  const width = starts.reduce((widest, start, step) => Math.max(widest, ends[step]! - start), 0);
  const topIds = new Int32Array(starts.length * width).fill(unused);
  const topLogprobs = new Float32Array(topIds.length);
  starts.forEach((start, step) => {
    for (let from = start, to = step * width; from < ends[step]!; from++, to++) {
      topIds[to] = numberOf(keyOf(table, table.codes[from]!));
      topLogprobs[to] = table.logprobs[from]!;
    }
  });
  const tensors = {
    tokens: tensorFromArray(Int32Array.from(tokens, numberOf)),
    logprobs: tensorFromArray(Float32Array.from(logprobs)),
    topIds: tensorFromArray(topIds, [starts.length, width]),
    topLogprobs: tensorFromArray(topLogprobs, [starts.length, width]),
    ...(choices && { choices: tensorFromArray(Int32Array.from(choices, numberOf)) }),
  };
  return Object.entries(tensors).map(([name, tensor]) => [`${prefix}/${name}`, tensor]);
}

const spellingsByRun = new WeakMap<object, string[]>();

/** The tokens that `tokenNumbering` numbered. All tables of a run share them. */
function spellingsOf(tokenText: Record<string, string>): string[] {
  const spellings = spellingsByRun.get(tokenText) ?? [];
  spellingsByRun.set(tokenText, spellings);
  while (mirror(spellings.length) in tokenText) spellings.push(tokenText[mirror(spellings.length)]!);
  return spellings;
}

export async function decodeGeneration(
  prefix: string,
  tensors: Map<string, Tensor>,
  { name, prompt, promptIds, text }: CaseFacts & { promptIds?: number[] },
  { tokenText, provenance }: Manifest,
): Promise<Generation | undefined> {
  const [tokens, logprobs, topIds, topLogprobs, choices] = [
    "tokens",
    "logprobs",
    "topIds",
    "topLogprobs",
    "choices",
  ].map((field) => tensors.get(`${prefix}/${field}`));
  if (!tokens || !logprobs || !topIds || !topLogprobs) return undefined;
  const top = await readTable(topIds, topLogprobs, spellingsOf(tokenText));
  const readKeys = async (codes: Tensor) => [...(await readInts(codes))].map((code) => keyOf(top, code));
  return {
    name,
    prompt,
    promptIds,
    text,
    tokens: await readKeys(tokens),
    logprobs: await readValues(logprobs),
    top: top.starts.length > 0 ? top : undefined,
    choices: choices && (await readKeys(choices)),
    decoding: "greedy",
    served: provenance.backend === "server",
  };
}
