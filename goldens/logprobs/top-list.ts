import * as z from "zod";
import type { TokenKey, TopLogprobs } from "./generation.ts";

/** `z.number()` refuses infinities. Null is how JSON writers put NaN. */
export function toLogprob(value: unknown): number | undefined {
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
  const keys: TokenKey[] = [];
  const logprobs: number[] = [];
  const add = (token: unknown, value: unknown) => {
    const logprob = toLogprob(value);
    if (typeof token !== "string" || logprob === undefined) return false;
    keys.push(toKey(token));
    logprobs.push(logprob);
    return true;
  };
  const sound = Array.isArray(given)
    ? given.every((entry) => isRecord(entry) && add(entry.token, entry.logprob))
    : isRecord(given)
      ? Object.keys(given).every((token) => add(token, given[token]))
      : given === null || given === undefined;
  return sound ? { keys, logprobs } : undefined;
}
