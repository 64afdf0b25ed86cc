import type { Rows } from "../../goldens/run/run.ts";
import { sliceRows } from "../../goldens/tensor/tensor.ts";
import type { TensorPair } from "../kernel/measure-rows.ts";
import type { CasePair } from "./cases.ts";

/** Rows that both runs hold, as stretches that lie together in both. The arrays run through all stretches. */
export interface Aligned {
  pairs: TensorPair[];
  /** An index into the case pairs. */
  case: Int32Array;
  position: Int32Array;
  /** How many rows the golden holds before any fork. */
  goldenRows: number;
}

export function alignRows(golden: Rows[] = [], candidate: Rows[] = [], cases: CasePair[]): Aligned {
  const most = golden.reduce((rows, { positions }) => rows + positions.length, 0);
  const [pairs, caseOf, position] = [[] as TensorPair[], new Int32Array(most), new Int32Array(most)];
  const [goldenParts, candidateParts] = [byCase(golden), byCase(candidate)];
  let [count, goldenRows] = [0, 0];
  cases.forEach((pair, index) => {
    const others = candidateParts.get(pair.candidate) ?? [];
    const find = locator(others);
    for (const { positions, tensor } of goldenParts.get(pair.golden) ?? [])
      for (let row = 0; row < positions.length; ) {
        const match = positions[row]! < pair.end ? find(positions[row]!) : undefined;
        let length = 1;
        if (match) {
          const [other, from] = match;
          length = sharedLength(positions.subarray(row), other.positions.subarray(from), pair.end);
          pairs.push({
            golden: sliceRows(tensor, row, row + length),
            candidate: sliceRows(other.tensor, from, from + length),
          });
          caseOf.fill(index, count, count + length);
          position.set(positions.subarray(row, row + length), count);
          count += length;
        }
        if (positions[row]! < pair.end) goldenRows += length;
        row += length;
      }
  });
  return { pairs, case: caseOf.subarray(0, count), position: position.subarray(0, count), goldenRows };
}

function sharedLength(ours: Int32Array, theirs: Int32Array, end: number): number {
  const most = Math.min(ours.length, theirs.length);
  let length = 0;
  while (length < most && ours[length] === theirs[length] && ours[length]! < end) length++;
  return length;
}

function byCase(parts: Rows[]): Map<number, Rows[]> {
  const groups = new Map<number, Rows[]>();
  for (const part of parts) if (!groups.get(part.case)?.push(part)) groups.set(part.case, [part]);
  return groups;
}

/** Finds a position among a case's parts. Where both sides are cut alike, no row needs indexing. */
function locator(parts: Rows[]): (position: number) => [Rows, number] | undefined {
  const starts = new Map(parts.map((part) => [part.positions[0], part]));
  let all: Map<number, [Rows, number]> | undefined;
  return (position) => {
    if (starts.has(position)) return [starts.get(position)!, 0];
    all ??= new Map(
      parts.flatMap((part) => Array.from(part.positions, (at, row) => [at, [part, row]] as [number, [Rows, number]])),
    );
    return all.get(position);
  };
}

export type Keyed = Pick<Aligned, "case" | "position">;

/** Per case, one more than the last position of these rows. */
export function caseLengths({ case: caseOf, position }: Keyed): number[] {
  const lengths: number[] = [];
  for (let row = 0; row < caseOf.length; ) {
    const index = caseOf[row]!;
    let last = (lengths[index] ?? 0) - 1;
    for (; row < caseOf.length && caseOf[row] === index; row++) if (position[row]! > last) last = position[row]!;
    lengths[index] = last + 1;
  }
  return Array.from(lengths, (length) => length ?? 0);
}

/** For each of `rows`, its entry in the table of its case, or 0 beyond that table. */
export function lookUpRows({ case: caseOf, position }: Keyed, tables: (Int32Array | undefined)[]): Int32Array {
  const entries = new Int32Array(caseOf.length);
  for (let row = 0; row < caseOf.length; ) {
    const index = caseOf[row]!;
    const table = tables[index] ?? new Int32Array();
    for (; row < caseOf.length && caseOf[row] === index; row++)
      if (position[row]! < table.length) entries[row] = table[position[row]!]!;
  }
  return entries;
}

/** For each of `rows`, its index among `others`, or -1. */
export function matchRows(rows: Keyed, others: Keyed): Int32Array {
  const { case: caseOf, position } = others;
  // Zero stands for no row, so pages that no position touches are never written.
  const numbers = caseLengths(others).map((length) => new Int32Array(length));
  for (let row = 0; row < caseOf.length; row++) numbers[caseOf[row]!]![position[row]!] = row + 1;
  const matches = lookUpRows(rows, numbers);
  for (let row = 0; row < matches.length; row++) matches[row]!--;
  return matches;
}

export function firstRows({ case: caseOf, position }: Keyed, count: number): Keyed {
  return { case: caseOf.subarray(0, count), position: position.subarray(0, count) };
}
