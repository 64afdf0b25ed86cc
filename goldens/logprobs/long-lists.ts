// Schemas for the lists that grow with a run. A file has millions of items: too many for a zod call on each.
import * as z from "zod";
import { isRecord } from "../../harness/json.ts";
import type { TokenKey, TopLogprobs } from "./generation.ts";
import { firstTicket } from "./scan/lifted.ts";
import { toKey } from "./top-table.ts";

/** `read` answers undefined to an item that is not `what`. */
export function listOf<Item>(what: string, read: (item: unknown) => Item | undefined) {
  return z.custom<unknown[]>(Array.isArray, "expected a list").transform((given, context) => {
    const items = given.map(read);
    const wrong = items.indexOf(undefined);
    if (wrong >= 0) context.addIssue({ code: "custom", path: [wrong], message: `expected ${what}` });
    return items as Item[];
  });
}

const toInteger = (value: unknown) => (Number.isSafeInteger(value) ? (value as number) : undefined);
const toId = (value: unknown) => (toInteger(value)! >= 0 ? (value as number) : undefined);
/** Null is how JSON writers put NaN, and what opens an echoed prompt. */
export const toLogprob = (value: unknown) => (typeof value === "number" || value === null ? value : undefined);

/** A step's top-k list, or the ticket that the scanner left for it. */
export type ListOrTicket = TopLogprobs | number;

export const integers = listOf("a whole number", toInteger);
export const ids = listOf("a token id", toId);
export const tokens = listOf("a token or its id", (token) => (typeof token === "string" ? toKey(token) : toId(token)));
export const logprobs = listOf("a logprob", toLogprob);
export const topLists = listOf("tokens with their logprobs", toList);
export const chatSteps = listOf("a token, its logprob, and tokens with their logprobs in top_logprobs", (step) => {
  if (!isRecord(step) || typeof step.token !== "string") return undefined;
  const [logprob, list] = [toLogprob(step.logprob), toList(step.top_logprobs)];
  return logprob === undefined || list === undefined ? undefined : { token: toKey(step.token), logprob, list };
});

const isTicket = (value: unknown): value is number => toInteger(value)! >= firstTicket;
const emptyList: TopLogprobs = { keys: [], logprobs: [] };

/** A map from token to logprob, a list of `{token, logprob}`, or a list of tokens and logprobs in turn. */
function toList(given: unknown): ListOrTicket | undefined {
  if (isTicket(given)) return given;
  if (given === null || given === undefined) return emptyList;
  if (isRecord(given)) return fromPairs(Object.entries(given).flat());
  if (!Array.isArray(given)) return undefined;
  return fromPairs(isRecord(given[0]) ? given.flatMap((entry) => [entry?.token, entry?.logprob]) : given);
}

function fromPairs(pairs: unknown[]): TopLogprobs | undefined {
  const [keys, values]: [TokenKey[], number[]] = [[], []];
  for (let at = 0; at < pairs.length; at += 2) {
    const [token, logprob] = [pairs[at], toLogprob(pairs[at + 1])];
    const key = typeof token === "string" ? toKey(token) : toInteger(token);
    if (key === undefined || logprob === undefined || isTicket(token)) return undefined;
    keys.push(key);
    values.push(logprob ?? Number.NaN);
  }
  return { keys, logprobs: values };
}
