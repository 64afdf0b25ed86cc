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

/** Joins tables that share their spellings, and that each have a step. */
export function joinTables(parts: TopTable[]): TopTable {
  if (parts.length === 1) return parts[0]!;
  const total = (size: (part: TopTable) => number) => parts.reduce((sum, part) => sum + size(part), 0);
  const steps = total(({ starts }) => starts.length);
  const entries = total(({ starts, ends }) => ends.at(-1)! - starts[0]!);
  const Logprobs = parts.every(({ logprobs }) => logprobs instanceof Float32Array) ? Float32Array : Float64Array;
  const joined: TopTable = {
    starts: new Uint32Array(steps),
    ends: new Uint32Array(steps),
    codes: new Int32Array(entries),
    logprobs: new Logprobs(entries),
    spellings: parts[0]!.spellings,
  };
  let [step, entry] = [0, 0];
  for (const { starts, ends, codes, logprobs } of parts) {
    const [first, last] = [starts[0]!, ends.at(-1)!];
    joined.codes.set(codes.subarray(first, last), entry);
    joined.logprobs.set(logprobs.subarray(first, last), entry);
    for (let own = 0; own < starts.length; own++, step++) {
      joined.starts[step] = starts[own]! - first + entry;
      joined.ends[step] = ends[own]! - first + entry;
    }
    entry += last - first;
  }
  return joined;
}
