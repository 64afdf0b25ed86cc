// Copies JSON a window at a time, with a ticket in place of each top-k list. It judges nothing: what it cannot read as
// a list stays in the copy, for JSON.parse and the schemas to accept or explain.
import { comma, failed, failedAt, openList, skipColon, skipSpace } from "../../../harness/assembly/json";
import { allocateEntries, count, keepEntries, readList } from "./list";

export { codes, count, doubles, singles, singlesSuffice } from "./list";

const keyBytes: usize = 14;
/** A token that the window's end cuts in two fails no further than this before it. */
const longestCut: usize = 16;
const ticketBytes: usize = 9;

export let outline: usize = 0;
export let outlineEnd: usize = 0;
/** Per list of the last scan, where its entries end among the file's, and where its text ends in the file. */
export let entryEnds: usize = 0;
export let fileEnds: usize = 0;
export let lists: usize = 0;
let ticket: u32 = 0;
let earlierEntries: usize = 0;
let window: usize = 0;
/** In a completion, the key holds one list per step. In a chat, each step has a key with one list. */
let amongSteps = false;

/** Makes room for a window of `bytes`, and for all that so many bytes can hold. Returns the window's address. */
export function allocate(bytes: usize): usize {
  const mostLists = bytes / 3;
  allocateEntries(bytes / 5);
  entryEnds = heap.alloc(4 * mostLists);
  fileEnds = heap.alloc(8 * mostLists);
  outline = heap.alloc(bytes + ticketBytes * mostLists);
  window = heap.alloc(bytes + 64);
  return window;
}

export function beginFile(firstTicket: u32): void {
  ticket = firstTicket;
  earlierEntries = 0;
}

/**
 * Scans `length` bytes, which lie at `offset` in their file and end in zeros, and returns how many it is done with.
 * Unless it must `finish`, it stops before a key or list that may go on after them.
 */
export function scan(length: usize, offset: f64, finish: bool): usize {
  const end = window + length;
  let copied = window;
  let at = window;
  outlineEnd = outline;
  lists = 0;
  keepEntries(0);
  while (true) {
    const item = amongSteps ? at : findKey(at, end);
    if (item === end && !amongSteps) {
      at = finish ? end : max(at, end - keyBytes);
      break;
    }
    const start = amongSteps ? skipSeparator(item) : skipColon(item + keyBytes);
    const before = count;
    const listEnd = readList(start);
    // A completion's empty list of steps looks like a chat's step with an empty list.
    if (listEnd !== failed && (amongSteps || (count > before && load<u8>(start) === openList))) {
      copy(copied, start);
      addList(offset + <f64>(listEnd - window));
      copied = at = listEnd;
      continue;
    }
    keepEntries(before);
    if (listEnd === failed && failedAt + longestCut > end && !finish) {
      at = item;
      break;
    }
    if (amongSteps) amongSteps = false;
    else {
      amongSteps = load<u8>(start) === openList;
      at = amongSteps ? start + 1 : item + keyBytes;
    }
  }
  copy(copied, at);
  earlierEntries += count;
  return at - window;
}

/** Inside a string the quotes would be escaped, so the search need not know where strings are. */
function findKey(from: usize, end: usize): usize {
  for (let block = from; block < end; block += 16) {
    const first = i8x16.eq(v128.load(block, 3), i8x16.splat(0x70 /* p */));
    const second = i8x16.eq(v128.load(block, 4), i8x16.splat(0x5f /* _ */));
    for (let found = i8x16.bitmask(v128.and(first, second)); found !== 0; found &= found - 1) {
      const at = block + ctz(found);
      if (load<u64>(at) === 0x676f6c5f706f7422 /* "top_log */ && load<u64>(at, 6) === 0x2273626f7270676f /* ogprobs" */)
        return at;
    }
  }
  return end;
}

function skipSeparator(from: usize): usize {
  const at = skipSpace(from);
  return load<u8>(at) === comma ? skipSpace(at + 1) : at;
}

function copy(from: usize, to: usize): void {
  memory.copy(outlineEnd, from, to - from);
  outlineEnd += to - from;
}

function addList(fileEnd: f64): void {
  store<u32>(entryEnds + 4 * lists, earlierEntries + count);
  store<f64>(fileEnds + 8 * lists, fileEnd);
  lists++;
  let rest = ticket++;
  for (let place = ticketBytes; place > 0; place--, rest /= 10) store<u8>(outlineEnd + place - 1, 0x30 + (rest % 10));
  outlineEnd += ticketBytes;
}
