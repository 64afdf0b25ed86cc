import * as z from "zod";
import { GoldensError } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { parseFile } from "../formats/input.ts";
import { parseValue } from "../formats/read.ts";
import { isTensor, type Value } from "../formats/value.ts";
import type { Generation, TopLogprobs } from "../logprobs/generation.ts";
import { decodingOf } from "../logprobs/request.ts";
import { logprobOf } from "../logprobs/top-table.ts";
import { unreadField } from "../run/ignore.ts";
import type { Run } from "../run/run.ts";
import { elementCount, type Tensor } from "../tensor/tensor.ts";
import { readValues } from "../tensor/values.ts";
import type { Reading } from "./dump.ts";
import { promptName } from "./layout/cases.ts";
import { describesTheRun } from "./plain-values.ts";

/** A pickle can repeat one list without limit, so what it unfolds to is limited too. */
const mostValues = 4e6;

const ids = z.custom<number[] | Tensor>(
  (value) => isTensor(value) || (Array.isArray(value) && value.every(Number.isInteger)),
  "expected a list of token ids",
);
const topKey = /^top_?\d*_logprobs(_per_step)?$/;

const promptSchema = z.object({
  prompt: z.string().nullish().catch(undefined),
  prompt_token_ids: ids.nullish(),
  generated_token_ids: ids,
  generated_text: z.string().nullish(),
  steps: z.array(z.unknown()).nullish(),
});

/** A step is a dict from id to logprob, or a list of such pairs. A logprob may come with its rank and text. */
function parseStep(step: unknown, where: string): TopLogprobs {
  const [keys, logprobs]: [number[], number[]] = [[], []];
  const add = (value: unknown, key: unknown) => {
    const logprob = value instanceof Map ? value.get("logprob") : Array.isArray(value) ? value[0] : value;
    const id = typeof key === "string" && /^\d+$/.test(key) ? Number(key) : key;
    if (!Number.isInteger(id) || typeof logprob !== "number")
      throw new GoldensError(`${where} is not a dict from token id to logprob`);
    keys.push(id as number);
    logprobs.push(logprob);
  };
  if (step instanceof Map) step.forEach(add);
  else for (const pair of Array.isArray(step) ? step : [null]) add(pair?.[1], pair?.[0]);
  return { keys, logprobs };
}

function sizeOf(value: unknown): number {
  if (isTensor(value)) return elementCount(value.shape);
  return value instanceof Map ? value.size : Array.isArray(value) ? value.length : 1;
}

/** `e2e_goldens.pt`: each prompt's tokens and top logprobs. */
export async function readE2e(path: string, { ignores }: Reading): Promise<Pick<Run, "generations" | "unread">> {
  const root = parseFile(path, parseValue);
  const [goldens, config] = root instanceof Map ? [root.get("goldens"), root.get("config")] : [root];
  const decoding = config instanceof Map ? decodingOf(Object.fromEntries(config)) : undefined;
  const unreadKeys = new Set(root instanceof Map ? resultKeys([...root], ["goldens"]) : []);
  if (!Array.isArray(goldens)) throw new GoldensError(`${path} has no list of prompts under the key "goldens"`);
  let values = 0;
  const spend = (value: unknown, overhead = 16) => {
    values += overhead + sizeOf(value);
    if (values > mostValues) throw new GoldensError(`${path} holds more than the limit of 4 million ids and logprobs`);
  };
  const list = async (value: number[] | Tensor) => (isTensor(value) ? Array.from(await readValues(value)) : value);

  const generations: Generation[] = [];
  for (const [index, entry] of goldens.entries()) {
    const where = `prompt ${index} of ${path}`;
    spend(entry, 100);
    const saved = entry instanceof Map ? [...entry].filter(([key]) => typeof key === "string") : [];
    for (const [, value] of saved) spend(value);
    const [stepsKey, steps] = saved.find(([key]) => topKey.test(key as string)) ?? [];
    for (const key of resultKeys(saved, [...Object.keys(promptSchema.shape), stepsKey])) unreadKeys.add(key);
    const found = parseWith(promptSchema, { ...Object.fromEntries(saved), steps }, where);
    const tokens = await list(found.generated_token_ids);
    if (found.steps && found.steps.length !== tokens.length)
      throw new GoldensError(`${where} has ${tokens.length} generated tokens but logprobs for ${found.steps.length}`);
    const top = found.steps?.map((step, at) => {
      spend(step);
      return parseStep(step, `step ${at} of ${where}`);
    });
    generations.push({
      name: promptName(index),
      promptIds: found.prompt_token_ids ? await list(found.prompt_token_ids) : undefined,
      prompt: found.prompt ?? undefined,
      text: found.generated_text ?? undefined,
      tokens,
      logprobs: tokens.map((token, at) => logprobOf(token, top?.[at])),
      top,
      decoding,
    });
  }
  const unread = [...unreadKeys].filter((key) => !ignores(key));
  return { generations, unread: unread.map((key) => unreadField(key, path)) };
}

/** The keys, besides those that are read, under which lie tensors or lists of more than text. */
function resultKeys(entries: [Value, Value][], read: unknown[]): string[] {
  const holdsNumbers = (value: Value) =>
    isTensor(value) ||
    (value instanceof Map && value.size > 0) ||
    (Array.isArray(value) && value.some((item) => typeof item !== "string"));
  return entries.flatMap(([key, value]) =>
    typeof key === "string" && !read.includes(key) && !describesTheRun(key) && holdsNumbers(value) ? key : [],
  );
}
