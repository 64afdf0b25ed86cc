import type { TokenKey, TopLists, TopLogprobs, TopTable } from "./generation.ts";

/** vLLM writes `token_id:N` when asked for ids. */
export function toKey(token: string): TokenKey {
  return token.startsWith("token_id:") && /^token_id:\d{1,9}$/.test(token) ? Number(token.slice(9)) : token;
}

/** Turns an index into `spellings` into its code, and a code into its index. */
export function mirror(value: number): number {
  return -2 - value;
}

export function keyOf({ spellings }: TopTable, code: number): TokenKey {
  return code >= -1 ? code : (spellings[mirror(code)] ?? "");
}

export function tableOf(top: TopLists): TopTable {
  if (!Array.isArray(top)) return top;
  const bounds = new Uint32Array(top.length + 1);
  for (const [step, { keys }] of top.entries()) bounds[step + 1] = bounds[step]! + keys.length;
  const [codes, logprobs] = [new Int32Array(bounds.at(-1)!), new Float64Array(bounds.at(-1)!)];
  const spelled = new Map<TokenKey, number>();
  for (const [step, list] of top.entries()) {
    for (let entry = 0, at = bounds[step]!; entry < list.keys.length; entry++, at++) {
      const key = list.keys[entry]!;
      const isCode = typeof key === "number" && key === (key & 0x7fffffff);
      if (!isCode && !spelled.has(key)) spelled.set(key, mirror(spelled.size));
      codes[at] = isCode ? key : spelled.get(key)!;
      logprobs[at] = list.logprobs[entry]!;
    }
  }
  return { starts: bounds.subarray(0, -1), ends: bounds.subarray(1), codes, logprobs, spellings: [...spelled.keys()] };
}

export function listsOf(top: TopLists = []): TopLogprobs[] {
  if (Array.isArray(top)) return top;
  return Array.from(top.starts, (start, step) => ({
    keys: Array.from(top.codes.subarray(start, top.ends[step]), (code) => keyOf(top, code)),
    logprobs: Array.from(top.logprobs.subarray(start, top.ends[step])),
  }));
}

export function sliceTable(
  { starts, ends, codes, logprobs, spellings }: TopTable,
  from: number,
  to?: number,
): TopTable {
  return { starts: starts.subarray(from, to), ends: ends.subarray(from, to), codes, logprobs, spellings };
}

/** Minus infinity, where the list lacks the token. */
export function logprobOf(token: TokenKey, list: TopLogprobs | undefined): number {
  return list?.logprobs[list.keys.indexOf(token)] ?? -Infinity;
}
