// Each function takes the address of a token and returns the address after it. The input ends in zero bytes, which no
// function passes. A function that meets what it cannot read returns `fail(address)`, which is itself a zero byte.
export const quote: u8 = 0x22;
export const comma: u8 = 0x2c;
export const colon: u8 = 0x3a;
export const openList: u8 = 0x5b;
export const closeList: u8 = 0x5d;
export const openObject: u8 = 0x7b;
export const closeObject: u8 = 0x7d;
const backslash: u8 = 0x5c;

export const failed = memory.data(32);
export let failedAt: usize = 0;

export function fail(at: usize): usize {
  if (at !== failed) failedAt = at;
  return failed;
}

/** Ten or more where the byte is no digit. */
export function digitAt(at: usize): u32 {
  return <u32>load<u8>(at) - 0x30;
}

export function skipSpace(at: usize): usize {
  while (<u32>load<u8>(at) - 1 < 0x20) at++;
  return at;
}

export function skipString(at: usize): usize {
  if (load<u8>(at) !== quote) return fail(at);
  at++;
  while (true) {
    const bytes = v128.load(at);
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(quote)), i8x16.eq(bytes, i8x16.splat(backslash)));
    const found = i8x16.bitmask(v128.or(marks, i8x16.eq(bytes, i8x16.splat(0))));
    if (found === 0) {
      at += 16;
      continue;
    }
    at += ctz(found);
    if (load<u8>(at) === quote) return at + 1;
    if (load<u8>(at) === 0) return fail(at);
    at += 2;
  }
}

/** Passes the colon after a key, and the space around it. */
export function skipColon(at: usize): usize {
  at = skipSpace(at);
  return load<u8>(at) === colon ? skipSpace(at + 1) : fail(at);
}

/** Passes the comma after a value, or stops on the bracket that closes its container. */
export function skipComma(at: usize, closer: u8): usize {
  at = skipSpace(at);
  if (load<u8>(at) === comma) return skipSpace(at + 1);
  return load<u8>(at) === closer ? at : fail(at);
}

/** Checks only that strings end and brackets balance: Kineto writes `nan` and `inf` bare among an event's arguments. */
export function skipValue(at: usize): usize {
  const first = load<u8>(at);
  if (first === quote) return skipString(at);
  if (first !== openList && first !== openObject) return skipWord(at);
  let depth = 1;
  at++;
  do {
    const bytes = v128.load(at);
    // One bit tells a square bracket from a curly one.
    const curled = v128.or(bytes, i8x16.splat(0x20));
    const brackets = v128.or(i8x16.eq(curled, i8x16.splat(openObject)), i8x16.eq(curled, i8x16.splat(closeObject)));
    const stops = v128.or(i8x16.eq(bytes, i8x16.splat(quote)), i8x16.eq(bytes, i8x16.splat(0)));
    at += ctz(i8x16.bitmask(v128.or(brackets, stops)) | 0x8000);
    const byte = load<u8>(at);
    if (byte === 0) return fail(at);
    if (byte === openList || byte === openObject) depth++;
    else if (byte === closeList || byte === closeObject) depth--;
    at = byte === quote ? skipString(at) : at + 1;
  } while (depth > 0);
  return at;
}

function skipWord(start: usize): usize {
  let at = start;
  for (let length = 16; length === 16; at += length) {
    const bytes = v128.load(at);
    const closers = i8x16.eq(v128.or(bytes, i8x16.splat(0x20)), i8x16.splat(closeObject));
    const stops = v128.or(i8x16.le_u(bytes, i8x16.splat(quote)), i8x16.eq(bytes, i8x16.splat(comma)));
    length = ctz(i8x16.bitmask(v128.or(closers, stops)) | 0x10000);
  }
  return at === start ? fail(at) : at;
}
