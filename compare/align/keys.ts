/** Which rows these are. */
export interface Keyed {
  /** An index into the case pairs. */
  case: Int32Array;
  position: Int32Array;
}

/** Per case, one more than the last position of any of these rows. */
export function caseLengths(all: Keyed[], cases: number): Int32Array {
  const lengths = new Int32Array(cases);
  for (const { case: cases, position } of all)
    for (let row = 0; row < cases.length; row++)
      if (position[row]! >= lengths[cases[row]!]!) lengths[cases[row]!] = Math.min(position[row]! + 1, 2 ** 31 - 1);
  return lengths;
}

/** Where each of these would start if they were laid end to end, and then their total. */
export function startsOf(lengths: Iterable<number>): number[] {
  const starts = [0];
  for (const length of lengths) starts.push(starts.at(-1)! + length);
  return starts;
}

/** For each row, its position's entry in the table of its case, or 0 beyond that table. */
export function lookUpRows({ case: cases, position }: Keyed, tables: Int32Array[]): Int32Array {
  const entries = new Int32Array(cases.length);
  for (let row = 0; row < cases.length; row++) entries[row] = tables[cases[row]!]![position[row]!] ?? 0;
  return entries;
}

/** For each of `rows`, its index among `others`, or -1. A `Map` takes ten times as long over a golden's million rows. */
export function matchRows(rows: Keyed, others: Keyed): Int32Array {
  const slots = new Int32Array(2 ** Math.max(13, 34 - Math.clz32(others.case.length))).fill(-1);
  for (let row = 0; row < others.case.length; row++)
    slots[slotOf(slots, others, others.case[row]!, others.position[row]!)] = row;
  const matches = new Int32Array(rows.case.length);
  for (let row = 0; row < matches.length; row++)
    matches[row] = slots[slotOf(slots, others, rows.case[row]!, rows.position[row]!)]!;
  return matches;
}

/** The slot that holds this row, or the empty one that would. Its steps grow, to get out of a crowded stretch. */
function slotOf(slots: Int32Array, held: Keyed, index: number, position: number): number {
  const mask = slots.length - 1;
  let slot = ((Math.imul(index, 0x9e3779b1) + position + Math.imul(position >> 12, 0x85ebca6b)) << 1) & mask;
  for (let step = 1; slots[slot]! >= 0; step++) {
    if (held.position[slots[slot]!] === position && held.case[slots[slot]!] === index) break;
    slot = (slot + step) & mask;
  }
  return slot;
}
