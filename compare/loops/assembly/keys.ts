import { Floats, Ints } from "./arrays";

/** Neighbouring positions get neighbouring slots, every other one, so that a search for an absent row ends soon. */
function slotOf(index: i32, position: i32, mask: i32): i32 {
  return ((index * 0x9e3779b1 + position + (position >> 12) * 0x85ebca6b) << 1) & mask;
}

export function matchRows(cases: Ints, positions: Ints, otherCases: Ints, otherPositions: Ints, matches: Ints): i32 {
  const mask = (1 << max(13, 34 - clz(otherCases.length))) - 1;
  // One more than a row's number, or 0.
  const slots = new StaticArray<i32>(mask + 1);
  for (let row = 0; row < otherCases.length; row++)
    slots[find(slots, mask, otherCases, otherPositions, otherCases[row], otherPositions[row])] = row + 1;
  let matched = 0;
  for (let row = 0, rows = cases.length; row < rows; row++) {
    const match = slots[inline.always(find(slots, mask, otherCases, otherPositions, cases[row], positions[row]))] - 1;
    matches[row] = match;
    matched += i32(match >= 0);
  }
  return matched;
}

/** The slot that holds this row, or the empty one that would. Its steps grow, to get out of a crowded stretch. */
function find(slots: Ints, mask: i32, cases: Ints, positions: Ints, index: i32, position: i32): i32 {
  let slot = inline.always(slotOf(index, position, mask));
  for (let step = 1; slots[slot] !== 0; step++) {
    const row = slots[slot] - 1;
    if (positions[row] === position && cases[row] === index) break;
    slot = (slot + step) & mask;
  }
  return slot;
}

export function raiseLengths(cases: Ints, positions: Ints, lengths: Ints): void {
  for (let row = 0, rows = cases.length; row < rows; ) {
    const index = cases[row];
    let length = lengths[index];
    for (; row < rows && cases[row] === index; row++) length = max(length, min(positions[row], i32.MAX_VALUE - 1) + 1);
    lengths[index] = length;
  }
}

export function lookUpRows(cases: Ints, positions: Ints, starts: Ints, table: Ints, entries: Ints): void {
  for (let row = 0, rows = cases.length; row < rows; row++) {
    const at = starts[cases[row]] + positions[row];
    if (<u32>positions[row] < <u32>(starts[cases[row] + 1] - starts[cases[row]])) entries[row] = table[at];
  }
}

export function worstByStretch(
  cases: Ints,
  positions: Ints,
  errors: Floats,
  starts: StaticArray<f64>,
  worst: Floats,
): void {
  const total = starts[starts.length - 1];
  const stretches = <f64>worst.length;
  if (total === 0) return;
  for (let row = 0, rows = cases.length; row < rows; ) {
    const index = cases[row];
    const first = max(0, positions[row]);
    const stretch = min(worst.length - 1, <i32>(((starts[index] + first) * stretches) / total));
    // Rows mostly come in order, so the next ones need no division.
    const end = <i32>min(ceil((<f64>(stretch + 1) * total) / stretches) - starts[index], i32.MAX_VALUE);
    let most = worst[stretch];
    do if (errors[row] > most) most = errors[row];
    while (++row < rows && cases[row] === index && positions[row] >= first && positions[row] < end);
    worst[stretch] = most;
  }
}

export function countByPeriods(positions: Ints, rows: Ints, longest: i32, counts: Ints): void {
  let first = i32.MAX_VALUE;
  let last = 0;
  for (let at = 0; at < rows.length; at++) {
    first = min(first, max(0, positions[rows[at]]));
    last = max(last, positions[rows[at]]);
  }
  if (rows.length === 0) return;
  // Rows by position, with empty room for a whole period at each end.
  const byPosition = new StaticArray<i32>(last - first + 2 * longest + 4);
  for (let at = 0; at < rows.length; at++) byPosition[max(0, positions[rows[at]]) - first + longest]++;
  for (let period = 1; period <= longest; period++)
    for (let offset = 0; offset < period; offset += 4) {
      let sums = i32x4.splat(0);
      for (let at = longest - (first % period); at <= last - first + longest; at += period)
        sums = i32x4.add(sums, v128.load(changetype<usize>(byPosition) + (at + offset) * 4));
      v128.store(changetype<usize>(counts) + ((period - 1) * longest + offset) * 4, sums);
    }
}
