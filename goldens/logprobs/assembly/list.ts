// Reads one step's top-k list into columns. A list that fails leaves entries past `count`, which the caller resets.
import { intern, prefetch } from "../../../harness/assembly/intern";
import {
  closeList,
  closeObject,
  comma,
  fail,
  openList,
  openObject,
  quote,
  skipColon,
  skipSpace,
  skipString,
  skipValue,
} from "../../../harness/assembly/json";
import { logprob, readLogprob } from "./logprob";

export let codes: usize = 0;
export let doubles: usize = 0;
export let singles: usize = 0;
export let count: usize = 0;
/** Whether float32 holds every logprob exactly, as it does those that an engine wrote in full. */
export let singlesSuffice = true;
/** The last token's id, or minus the length of its text in quotes, and where that starts. */
let code = 0;
let textStart: usize = 0;
/** `textStart` for each entry of the current list. */
let textStarts: usize = 0;

export function allocateEntries(most: usize): void {
  codes = heap.alloc(4 * most);
  doubles = heap.alloc(8 * most);
  singles = heap.alloc(4 * most);
  textStarts = heap.alloc(4 * most);
}

export function keepEntries(kept: usize): void {
  count = kept;
  if (kept === 0) singlesSuffice = true;
}

/** A map from token to logprob, a list of `{token, logprob}`, or null. */
export function readList(start: usize): usize {
  const opener = load<u8>(start);
  if (opener !== openObject && opener !== openList)
    return load<u32>(start) === 0x6c6c756e /* null */ ? start + 4 : fail(start);
  const closer = opener === openObject ? closeObject : closeList;
  let at = skipSpace(start + 1);
  if (load<u8>(at) === closer) return at + 1;
  const first = count;
  textStart = 0;
  while (true) {
    at = skipSpace(opener === openObject ? readPair(at) : readEntry(at));
    const next = load<u8>(at);
    if (next !== comma && next !== closer) return fail(at);
    store<i32>(codes + 4 * count, code);
    store<f64>(doubles + 8 * count, logprob);
    store<f32>(singles + 4 * count, <f32>logprob);
    if (abs(<f64>(<f32>logprob) - logprob) > 0) singlesSuffice = false;
    store<usize>(textStarts + 4 * (count++ - first), textStart);
    if (next === closer) break;
    at = skipSpace(at + 1);
  }
  if (textStart !== 0) spell(first);
  return at + 1;
}

/** Gives each text among the entries from `first` on its code, as `TopTable` defines it. */
function spell(first: usize): void {
  for (let entry = first; entry < count; entry++) {
    const length = -load<i32>(codes + 4 * entry) - 2;
    if (length >= 0) prefetch(load<usize>(textStarts + 4 * (entry - first)), length);
  }
  for (let entry = first; entry < count; entry++) {
    const length = -load<i32>(codes + 4 * entry) - 2;
    if (length >= 0) store<i32>(codes + 4 * entry, -2 - intern(load<usize>(textStarts + 4 * (entry - first)), length));
  }
}

function readPair(start: usize): usize {
  return inline.always(readLogprob(skipColon(readToken(start))));
}

function readEntry(start: usize): usize {
  if (load<u8>(start) !== openObject) return fail(start);
  let hasToken = false;
  let hasLogprob = false;
  let at = start;
  do {
    const key = skipSpace(at + 1);
    if (load<u64>(key) << 8 === 0x226e656b6f742200 /* "token" */) {
      at = readToken(skipColon(key + 7));
      hasToken = true;
    } else if (load<u64>(key) === 0x626f7270676f6c22 /* "logprob */ && load<u8>(key, 8) === quote) {
      at = readLogprob(skipColon(key + 9));
      hasLogprob = true;
    } else at = skipValue(skipColon(skipString(key)));
    at = skipSpace(at);
  } while (load<u8>(at) === comma);
  return load<u8>(at) === closeObject && hasToken && hasLogprob ? at + 1 : fail(at);
}

function readToken(start: usize): usize {
  if (load<u64>(start) === 0x695f6e656b6f7422 /* "token_i */ && load<u16>(start, 8) === 0x3a64 /* d: */) {
    const bytes = load<u64>(start, 10) ^ 0x3030303030303030;
    const length = ctz((bytes | (bytes + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0) >> 3;
    const end = start + 10 + <usize>length;
    if (length > 0 && load<u8>(end) === quote) {
      const twos = (((bytes << (64 - 8 * length)) * (10 * 256 + 1)) >> 8) & 0x00ff00ff00ff00ff;
      const fours = ((twos * (100 * 65536 + 1)) >> 16) & 0x0000ffff0000ffff;
      code = <i32>((fours * (((<u64>10000) << 32) + 1)) >> 32);
      return end + 1;
    }
  }
  const end = skipString(start);
  code = -(<i32>(end - start));
  textStart = start + 1;
  return end;
}
