// Copies a matrix whose strides are anything to one whose rows are dense. Addresses and strides count bytes.

/** Shorter rows are sooner copied in a loop than by a call out of WebAssembly. */
const shortestCall: usize = 256;

function copyValues<T>(from: usize, to: usize, count: usize, step: usize): void {
  for (const end = to + count * sizeof<T>(); to < end; to += sizeof<T>(), from += step) store<T>(to, load<T>(from));
}

function zipLow(a: v128, b: v128, bytes: usize): v128 {
  if (bytes === 1) return i8x16.shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  if (bytes === 2) return i16x8.shuffle(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
  return bytes === 4 ? i32x4.shuffle(a, b, 0, 4, 1, 5) : i64x2.shuffle(a, b, 0, 2);
}

function zipHigh(a: v128, b: v128, bytes: usize): v128 {
  if (bytes === 1) return i8x16.shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  if (bytes === 2) return i16x8.shuffle(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
  return bytes === 4 ? i32x4.shuffle(a, b, 2, 6, 3, 7) : i64x2.shuffle(a, b, 1, 3);
}

/** Stores each four values of a vector in a row of their own, and returns the row after those. */
function storeFours<T>(to: usize, values: v128, toRow: usize): usize {
  if (sizeof<T>() === 4) v128.store(to, values);
  else if (sizeof<T>() === 2) {
    v128.store64_lane(to, values, 0);
    v128.store64_lane(to + toRow, values, 1);
  } else {
    v128.store32_lane(to, values, 0);
    v128.store32_lane(to + toRow, values, 1);
    v128.store32_lane(to + 2 * toRow, values, 2);
    v128.store32_lane(to + 3 * toRow, values, 3);
  }
  return to + (4 / sizeof<T>()) * toRow;
}

/** Transposes as many rows as a vector has values, four columns at a time. */
function transposeStrip<T>(from: usize, to: usize, columns: usize, fromColumn: usize, toRow: usize): void {
  for (const end = to + columns * sizeof<T>(); to < end; to += 4 * sizeof<T>(), from += 4 * fromColumn) {
    const a = v128.load(from);
    const b = v128.load(from + fromColumn);
    const c = v128.load(from + 2 * fromColumn);
    const d = v128.load(from + 3 * fromColumn);
    const lowAb = inline.always(zipLow(a, b, sizeof<T>()));
    const lowCd = inline.always(zipLow(c, d, sizeof<T>()));
    const highAb = inline.always(zipHigh(a, b, sizeof<T>()));
    const highCd = inline.always(zipHigh(c, d, sizeof<T>()));
    let row = inline.always(storeFours<T>(to, zipLow(lowAb, lowCd, 2 * sizeof<T>()), toRow));
    row = inline.always(storeFours<T>(row, zipHigh(lowAb, lowCd, 2 * sizeof<T>()), toRow));
    row = inline.always(storeFours<T>(row, zipLow(highAb, highCd, 2 * sizeof<T>()), toRow));
    inline.always(storeFours<T>(row, zipHigh(highAb, highCd, 2 * sizeof<T>()), toRow));
  }
}

function copy<T>(from: usize, to: usize, rows: usize, columns: usize, fromRow: usize, step: usize, toRow: usize): void {
  const lanes: usize = 16 / sizeof<T>();
  const isTransposed = fromRow === sizeof<T>() && sizeof<T>() < 8;
  for (let row: usize = 0; row < rows; row++, from += fromRow, to += toRow) {
    const done = isTransposed && row < rows - (rows % lanes) ? columns & ~3 : 0;
    if (done > 0 && row % lanes === 0) transposeStrip<T>(from, to, done, step, toRow);
    const left = (columns - done) * sizeof<T>();
    if (step === sizeof<T>() && left >= shortestCall) memory.copy(to, from, left);
    else copyValues<T>(from + done * step, to + done * sizeof<T>(), columns - done, step);
  }
}

export function copyMatrix(
  item: usize,
  from: usize,
  to: usize,
  rows: usize,
  columns: usize,
  fromRow: usize,
  fromColumn: usize,
  toRow: usize,
): void {
  if (item === 1) copy<u8>(from, to, rows, columns, fromRow, fromColumn, toRow);
  else if (item === 2) copy<u16>(from, to, rows, columns, fromRow, fromColumn, toRow);
  else if (item === 4) copy<u32>(from, to, rows, columns, fromRow, fromColumn, toRow);
  else copy<u64>(from, to, rows, columns, fromRow, fromColumn, toRow);
}
