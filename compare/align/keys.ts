import { loops } from "../loops/loops.ts";

/** Which rows these are. */
export interface Keyed {
  /** An index into the case pairs. */
  case: Int32Array;
  position: Int32Array;
}

/** Per case, one more than the last position of any of these rows. */
export function caseLengths(all: Keyed[], cases: number): Int32Array {
  const lengths = new Int32Array(cases);
  for (const rows of all) loops.raiseLengths(rows.case, rows.position, [lengths]);
  return lengths;
}

/** Where each of these would start if they were laid end to end, and then their total. */
export function startsOf(lengths: Iterable<number>): number[] {
  const starts = [0];
  for (const length of lengths) starts.push(starts.at(-1)! + length);
  return starts;
}

/** For each row, its position's entry in the table of its case, or 0 beyond that table. */
export function lookUpRows(rows: Keyed, tables: Int32Array[]): Int32Array {
  const starts = startsOf(tables.map(({ length }) => length));
  const [joined, entries] = [new Int32Array(starts.at(-1)!), new Int32Array(rows.case.length)];
  for (const [at, table] of tables.entries()) joined.set(table, starts[at]);
  loops.lookUpRows(rows.case, rows.position, new Int32Array(starts), joined, [entries]);
  return entries;
}

/** For each of `rows`, its index among `others`, or -1. */
export function matchRows(rows: Keyed, others: Keyed): Int32Array {
  const matches = new Int32Array(rows.case.length);
  loops.matchRows(rows.case, rows.position, others.case, others.position, [matches]);
  return matches;
}

export function firstRows({ case: caseOf, position }: Keyed, count: number): Keyed {
  return { case: caseOf.subarray(0, count), position: position.subarray(0, count) };
}
