import { intern } from "../../../harness/assembly/intern";
import {
  closeObject,
  fail,
  failed,
  openObject,
  quote,
  skipColon,
  skipComma,
  skipSpace,
  skipString,
  skipValue,
} from "../../../harness/assembly/json";
import { numberAt } from "./number";

/** A row is start, duration and correlation as doubles, then the texts of name, category, process and thread. */
export const rowBytes: usize = 40;
/** The address of the next row to write. */
export let row: usize = 0;

// Where the values of name, cat, pid and tid start and end.
const spans = memory.data(32);
let correlation: f64 = -1;
let origin: i64 = 0;
let hasOrigin = false;

export function writeRowsAt(address: usize): void {
  row = address;
}

/** Reads one event, and writes a row if it is a complete one (`"ph": "X"`). */
export function scanEvent(start: usize): usize {
  if (load<u8>(start) !== openObject) return fail(start);
  let complete = false;
  let time = failed;
  let duration = failed;
  correlation = -1;
  v128.store(spans, i8x16.splat(0));
  v128.store(spans, i8x16.splat(0), 16);
  let at = skipSpace(start + 1);
  while (load<u8>(at) !== closeObject) {
    // The key's letters as a little-endian integer; every key of interest has two to four.
    let key = load<u32>(at, 1);
    let keyEnd: usize;
    // Keys come in one order, so the processor predicts these branches and goes on, where a search makes it wait.
    if (load<u8>(at) !== quote) return fail(at);
    if (load<u8>(at, 3) === quote && areLetters(key | 0x60600000)) {
      key &= 0xffff;
      keyEnd = at + 4;
    } else if (load<u8>(at, 4) === quote && areLetters(key | 0x60000000)) {
      key &= 0xffffff;
      keyEnd = at + 5;
    } else if (load<u8>(at, 5) === quote && areLetters(key)) keyEnd = at + 6;
    else {
      key = 0;
      keyEnd = skipString(at);
    }
    const value = inline.always(skipColon(keyEnd));
    at =
      key === 0x73677261 /* args */ && load<u8>(value) === openObject
        ? scanArguments(value)
        : inline.always(skipValue(value));
    if (key === 0x6870 /* ph */) complete = load<u16>(value, 1) === 0x2258; /* X" */
    else if (key === 0x7374 /* ts */) time = value;
    else if (key === 0x727564 /* dur */) duration = value;
    else if (key === 0x656d616e /* name */) keepSpan(0, value, at);
    else if (key === 0x746163 /* cat */) keepSpan(1, value, at);
    else if (key === 0x646970 /* pid */) keepSpan(2, value, at);
    else if (key === 0x646974 /* tid */) keepSpan(3, value, at);
    at = inline.always(skipComma(at, closeObject));
    if (at === failed) return failed;
  }
  if (complete) writeRow(time, duration);
  return at + 1;
}

/** Whether all four bytes lie among the small letters, so that none ends a string or escapes its quote. */
function areLetters(bytes: u32): bool {
  return (bytes & 0x60606060) === 0x60606060;
}

function scanArguments(start: usize): usize {
  let at = skipSpace(start + 1);
  while (load<u8>(at) !== closeObject) {
    const value = inline.always(skipColon(skipString(at)));
    if (load<u64>(at, 1) === 0x74616c6572726f63 /* correlat */ && load<u32>(at, 9) === 0x226e6f69 /* ion" */)
      correlation = numberAt(value, 0);
    at = inline.always(skipComma(skipValue(value), closeObject));
    if (at === failed) return failed;
  }
  return at + 1;
}

function keepSpan(field: usize, start: usize, end: usize): void {
  const quoted = <usize>(load<u8>(start) === quote);
  store<usize>(spans + field * 8, start + quoted);
  store<usize>(spans + field * 8, end - quoted, 4);
}

function writeRow(time: usize, duration: usize): void {
  if (!hasOrigin && isFinite(numberAt(time, 0))) {
    origin = <i64>numberAt(time, 0);
    hasOrigin = true;
  }
  store<f64>(row, numberAt(time, origin));
  store<f64>(row, numberAt(duration, 0), 8);
  store<f64>(row, correlation, 16);
  for (let field: usize = 0; field < 4; field++) {
    const start = load<usize>(spans + field * 8);
    store<u32>(row + field * 4, intern(start, load<usize>(spans + field * 8, 4) - start), 24);
  }
  row += rowBytes;
}
