import * as z from "zod";
import type { TokenKey, TopLogprobs } from "./generation.ts";

/** `z.number()` refuses infinities. Null is how JSON writers put NaN. */
function toLogprob(value: unknown): number | undefined {
  if (typeof value === "number") return value;
  return value === null ? Number.NaN : undefined;
}

export const logprobSchema = z.custom<number | null>((value) => toLogprob(value) !== undefined, "expected a logprob");

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** vLLM writes `token_id:N` when asked for ids. */
export function toKey(token: string): TokenKey {
  return token.startsWith("token_id:") && /^token_id:\d{1,9}$/.test(token) ? Number(token.slice(9)) : token;
}

/** A map from token to logprob, or a list of `{token, logprob}`. A file has millions of entries: too many for zod. */
export const topListSchema = z.unknown().transform((given, context): TopLogprobs => {
  const list = readList(given);
  if (!list) context.addIssue({ code: "custom", message: "expected tokens with their logprobs" });
  return list ?? z.NEVER;
});

function readList(given: unknown): TopLogprobs | undefined {
  if (given === null || given === undefined) return { keys: [], logprobs: [] };
  if (isRecord(given)) return readPairs(Object.entries(given).flat());
  if (!Array.isArray(given)) return undefined;
  if (!isRecord(given[0])) return readPairs(given);
  const pairs: unknown[] = [];
  for (const entry of given) pairs.push(entry?.token, entry?.logprob);
  return readPairs(pairs);
}

/** Tokens and logprobs in turn, as `flattenMaps` leaves them. */
function readPairs(pairs: unknown[]): TopLogprobs | undefined {
  const length = Math.ceil(pairs.length / 2);
  const [keys, logprobs] = [new Array<TokenKey>(length), new Array<number>(length)];
  for (let at = 0; at < length; at++) {
    const token = pairs[2 * at];
    const logprob = toLogprob(pairs[2 * at + 1]);
    if (logprob === undefined) return undefined;
    if (typeof token === "string") keys[at] = toKey(token);
    else if (typeof token === "number" && token === (token | 0)) keys[at] = token | 0;
    else return undefined;
    logprobs[at] = logprob;
  }
  return { keys, logprobs };
}
