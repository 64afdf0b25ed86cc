import * as z from "zod";
import { parseWith } from "../../harness/parse.ts";
import type { Unnamed } from "./response.ts";
import { logprobSchema } from "./top-list.ts";

const entry = z.union(
  [
    z.object({ logprob: logprobSchema, decoded_token: z.string().nullish() }),
    logprobSchema.transform((logprob) => ({ logprob, decoded_token: null })),
  ],
  "expected a logprob, or an object that has one",
);
const fixtureSchema = z
  .tuple([z.array(z.int()), z.string(), z.array(z.record(z.string().regex(/^\d+$/), entry))], z.unknown())
  .refine(([tokens, , steps]) => tokens.length === steps.length, "each token needs one step of logprobs");

/** vLLM's tests store an output as `[token ids, text, steps]`. */
export function isVllmFixture(value: unknown[]): boolean {
  return Array.isArray(value[0]) && typeof value[1] === "string" && Array.isArray(value[2]);
}

export function readVllmFixture(value: unknown, source: string, tokenText: Record<number, string>): Unnamed {
  const [tokens, text, steps] = parseWith(fixtureSchema, value, source);
  const top = steps.map((step) => {
    const entries = Object.entries(step);
    for (const [id, { decoded_token }] of entries) if (decoded_token) tokenText[Number(id)] = decoded_token;
    return {
      keys: entries.map(([id]) => Number(id)),
      logprobs: entries.map(([, { logprob }]) => logprob ?? Number.NaN),
    };
  });
  return {
    text,
    tokens,
    top,
    logprobs: top.map((list, step) => list.logprobs[list.keys.indexOf(tokens[step]!)] ?? -Infinity),
  };
}
