const quote = 0x22;
const backslash = 0x5c;
const colon = 0x3a;
const comma = 0x2c;
const space = 0x20;
const openMap = 0x7b;
const closeMap = 0x7d;
const openList = 0x5b;
const closeList = 0x5d;
const zero = 0x30;
const field = '"top_logprobs"';
const idPrefix = Buffer.from('"token_id:');

/**
 * Rewrites each map of a completion's `top_logprobs` as a flat list of the same length: `{"token_id:7": -1}` becomes
 * `[7, -1]`. V8 builds a hidden class for every new set of keys, and parses such maps ten times slower than lists.
 */
export function flattenMaps(json: string): string {
  if (!json.includes('"token_logprobs"')) return json;
  const bytes = Buffer.from(json);
  for (let at = bytes.indexOf(field); at >= 0; at = bytes.indexOf(field, at)) {
    const isKey = bytes[at - 1] !== backslash;
    at = skipSpace(bytes, at + field.length);
    if (!isKey || bytes[at] !== colon) continue;
    at = skipSpace(bytes, at + 1);
    if (bytes[at] === openList && startsWithNumberMap(bytes, at + 1)) at = flattenList(bytes, at + 1);
  }
  return bytes.toString();
}

/** A chat's list has the same name, but its entries hold strings. */
function startsWithNumberMap(bytes: Buffer, from: number): boolean {
  for (let at = from; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === quote) at = stringEnd(bytes, at);
    else if (byte === closeMap) return true;
    else if (byte === openList || byte === closeList) return false;
    else if (byte === colon && bytes[skipSpace(bytes, at + 1)] === quote) return false;
  }
  return false;
}

function flattenList(bytes: Buffer, from: number): number {
  for (let at = from; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === quote) at = unquoteId(bytes, at) ?? stringEnd(bytes, at);
    else if (byte! < colon) continue;
    else if (byte === colon) bytes[at] = comma;
    else if (byte === openMap) bytes[at] = openList;
    else if (byte === closeMap) bytes[at] = closeList;
    else if (byte === closeList) return at;
  }
  return bytes.length;
}

/** Blanks all of `"token_id:7"` but the number, and gives the place of the closing quote. */
function unquoteId(bytes: Buffer, from: number): number | undefined {
  for (let at = 1; at < idPrefix.length; at++) if (bytes[from + at] !== idPrefix[at]) return undefined;
  const first = from + idPrefix.length;
  let end = first;
  while (bytes[end]! >= zero && bytes[end]! < colon) end++;
  const digits = end - first;
  if (bytes[end] !== quote || digits < 1 || digits > 9 || (digits > 1 && bytes[first] === zero)) return undefined;
  for (let at = from; at < first; at++) bytes[at] = space;
  bytes[end] = space;
  return end;
}

function stringEnd(bytes: Buffer, from: number): number {
  let at = from + 1;
  while (at < bytes.length && bytes[at] !== quote) at += bytes[at] === backslash ? 2 : 1;
  return at;
}

function skipSpace(bytes: Buffer, from: number): number {
  let at = from;
  while (bytes[at]! <= space) at++;
  return at;
}
