// Reads a Chrome trace a window at a time. An item (an event, or a top-level field) is taken whole or not at all.

import {
  closeList,
  closeObject,
  comma,
  fail,
  failed,
  openList,
  openObject,
  skipColon,
  skipSpace,
  skipString,
  skipValue,
} from "../../../harness/assembly/json";
import { row, rowBytes, scanEvent, writeRowsAt } from "./event";

export { failedAt } from "../../../harness/assembly/json";

declare function onField(key: usize, keyEnd: usize, value: usize, valueEnd: usize): void;
declare function onRows(address: usize, count: usize): void;

enum Place {
  Start = 0,
  Fields = 1,
  Events = 2,
  End = 3,
}

const rowsPerBatch: usize = 4096;
const rows = heap.alloc(rowsPerBatch * rowBytes);
let place = Place.Start;
let bareList = false;
let afterItem = false;
export let events: f64 = 0;
export let sawEvents = false;

export function allocate(bytes: usize): usize {
  return heap.alloc(bytes);
}

export function ended(): bool {
  return place === Place.End;
}

/** Reads items until one fails, if only on the zeros after the input, and returns where that one starts. */
export function scan(start: usize): usize {
  writeRowsAt(rows);
  let at = skipSpace(start);
  for (let next = scanItem(at); next !== failed; next = scanItem(at)) {
    at = skipSpace(next);
    if (row === rows + rowsPerBatch * rowBytes) flushRows();
  }
  flushRows();
  return at;
}

function flushRows(): void {
  onRows(rows, (row - rows) / rowBytes);
  writeRowsAt(rows);
}

function scanItem(at: usize): usize {
  const byte = load<u8>(at);
  if (place === Place.End) return fail(at);
  if (place === Place.Start) {
    if (byte !== openList && byte !== openObject) return fail(at);
    bareList = byte === openList;
    return enter(bareList ? Place.Events : Place.Fields, false, at + 1);
  }
  if (byte === (place === Place.Events ? closeList : closeObject))
    return enter(place === Place.Events && !bareList ? Place.Fields : Place.End, true, at + 1);
  if (afterItem) return byte === comma ? enter(place, false, at + 1) : fail(at);
  if (place === Place.Fields) return scanField(at);
  const end = scanEvent(at);
  if (end === failed) return failed;
  events++;
  return enter(place, true, end);
}

function scanField(key: usize): usize {
  const keyEnd = skipString(key);
  const value = skipColon(keyEnd);
  const isEvents =
    load<u64>(key, 1) === 0x6576456563617274 /* traceEve */ && load<u32>(key, 9) === 0x2273746e; /* nts" */
  if (isEvents && load<u8>(value) === openList) return enter(Place.Events, false, value + 1);
  const end = skipValue(value);
  // A number that touches the end of the window may go on in the next.
  if (load<u8>(end) === 0) return fail(end);
  onField(key, keyEnd, value, end);
  return enter(place, true, end);
}

function enter(next: Place, itemEnded: bool, at: usize): usize {
  place = next;
  afterItem = itemEnded;
  if (next === Place.Events) sawEvents = true;
  return at;
}
