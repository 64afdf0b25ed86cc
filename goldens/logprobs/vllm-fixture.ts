import * as z from "zod";
import { isRecord } from "../../harness/json.ts";
import { parseWith } from "../../harness/parse.ts";
import { integers, listOf, toLogprob } from "./long-lists.ts";
import type { Unnamed } from "./response.ts";
import { logprobOf } from "./top-table.ts";

function toStep(step: unknown) {
  if (!isRecord(step)) return undefined;
  const [keys, logprobs, texts]: [number[], number[], unknown[]] = [[], [], []];
  for (const id of Object.keys(step)) {
    const entry = step[id];
    const logprob = toLogprob(isRecord(entry) ? entry.logprob : entry);
    if (logprob === undefined || !/^\d+$/.test(id)) return undefined;
    keys.push(Number(id));
    logprobs.push(logprob ?? Number.NaN);
    texts.push(isRecord(entry) && entry.decoded_token);
  }
  return { keys, logprobs, texts };
}

const steps = listOf("a map from token id to a logprob, or to an object that has one", toStep);
const fixtureSchema = z
  .tuple([integers, z.string(), steps], z.unknown())
  .refine(([tokens, , lists]) => tokens.length === lists.length, "each token needs one step of logprobs");

/** vLLM's tests store an output as `[token ids, text, steps]`, and some add the prompt's logprobs. */
export function isVllmFixture(value: unknown[]): boolean {
  return Array.isArray(value[0]) && typeof value[1] === "string" && Array.isArray(value[2]);
}

export function readVllmFixture(value: unknown, source: string, tokenText: Record<number, string>): Unnamed {
  const [tokens, text, lists] = parseWith(fixtureSchema, value, source);
  const top = lists.map(({ keys, logprobs, texts }) => {
    for (const [at, own] of texts.entries()) if (own && typeof own === "string") tokenText[keys[at]!] = own;
    return { keys, logprobs };
  });
  return { text, tokens, top, logprobs: tokens.map((token, step) => logprobOf(token, top[step])) };
}
