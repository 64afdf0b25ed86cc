import { Flags, Floats, four, Ints, setFour } from "./arrays";

export function rowsWithout(flags: Flags, others: Flags | null, found: Ints): i32 {
  let count = 0;
  for (let row = 0, rows = flags.length; row < rows; row++) {
    found[count] = row;
    count += i32((flags[row] | (others ? others[row] : 0)) === 0);
  }
  return count;
}

function less(values: v128, slack: v128): v128 {
  return f32x4.pmax(f32x4.splat(0), f32x4.sub(values, slack));
}

export function beyond(values: Floats, slack: Floats, rest: Floats): void {
  const sign = f32x4.splat(-0.0);
  for (let row = 0, rows = values.length; row < rows; row += 4) {
    const own = four(values, row);
    setFour(rest, row, v128.or(less(f32x4.abs(own), four(slack, row)), v128.and(own, sign)));
  }
}

export function aloneExcess(
  error: Floats,
  gain: Floats,
  size: Floats,
  wholeRows: i32,
  sketchFactor: f32,
  slack: Floats | null,
  excess: Floats,
): void {
  for (let row = 0, rows = error.length; row < rows; row += 4) {
    const own = four(error, row);
    const sure = f32x4.pmax(f32x4.div(own, f32x4.splat(sketchFactor)), f32x4.abs(four(gain, row)));
    const isWhole = i32x4.lt_s(i32x4.add(i32x4.splat(row), i32x4(0, 1, 2, 3)), i32x4.splat(wholeRows));
    const alone = v128.bitselect(own, sure, isWhole);
    setFour(excess, row, f32x4.mul(four(size, row), slack ? less(alone, four(slack, row)) : alone));
  }
}

export function worstRow(values: Floats, rows: Ints): i32 {
  let worst = -1;
  let most: f32 = -1;
  for (let at = 0, count = rows.length; at < count; at++) {
    const value = abs(values[rows[at]]);
    if (!(value > most)) continue;
    worst = rows[at];
    most = value;
  }
  return worst;
}

export function countDistinct(units: Ints, rows: Ints): i32 {
  const count = rows.length;
  let most = 0;
  for (let at = 0; at < count; at++) most = max(most, units[rows[at]]);
  const seen = new StaticArray<u8>(most + 1);
  let distinct = 0;
  for (let at = 0; at < count; at++) {
    distinct += 1 - seen[units[rows[at]]];
    seen[units[rows[at]]] = 1;
  }
  return distinct;
}

export function countFlagged(flags: Flags, bits: i32): i32 {
  let flagged = 0;
  for (let row = 0, rows = flags.length; row < rows; row++) flagged += i32((flags[row] & bits) !== 0);
  return flagged;
}

export function showRows(judged: Ints, errors: Floats, nonFinite: Flags, shown: Floats): void {
  for (let row = 0, rows = shown.length; row < rows; row++) shown[row] = nonFinite[row] ? 1 : -1;
  for (let at = 0, count = judged.length; at < count; at++) shown[judged[at]] = errors[judged[at]];
}
