import { largest } from "../measure/statistics.ts";
import { groups as policy } from "./policy.ts";
import { isDecode, type Sample } from "./sample.ts";

/** One way to sort rows into groups that a fault could single out. A row may be listed for several groups. */
export interface Grouping {
  rows: Int32Array;
  /** Beside each row, its group. */
  groups: Int32Array;
  count: number;
  /** Whether each group also holds the rows of all later ones. */
  cumulative?: boolean;
  pages?: boolean;
  /** One whose groups are made of whole groups of this one. Their means are within bounds if these all are. */
  coarser?(rows: Int32Array): Grouping;
}

const { longestPeriod, mostPeriods, pageBits } = policy;

/** Makes, each when called, the groupings: all rows, a phase, a case, an onset, a page, a period, an expert. `outliers` are the rows that are out of bounds by themselves. */
export function groupingsOf(sample: Sample, outliers: Int32Array): ((rows: Int32Array) => Grouping)[] {
  const { position, cases, expertsOf } = sample;
  const last = largest(position);
  return [
    (rows) => byOffset(rows, position, 1),
    (rows) => byPhase(rows, sample),
    (rows) => byBits(rows, sample.case, 0, cases.length),
    (rows) => ({ ...byBits(rows, position, 0, last + 1), cumulative: true }),
    (rows) => ({ ...byBits(rows, position, pageBits, (last >> pageBits) + 1), pages: true }),
    (rows) => byPowersOfTwo(rows, position, longestPeriod),
    ...suspectPeriods(
      outliers.map((row) => position[row]!),
      last,
    ).map((period) => (rows: Int32Array) => byOffset(rows, position, period)),
    ...(expertsOf ? [(rows: Int32Array) => byExpert(rows, sample)] : []),
  ];
}

/** Each period, other than a power of two, that has an offset at which half of the positions are out of bounds. */
function suspectPeriods(outlying: Int32Array, last: number): number[] {
  const [positions, counts] = [Int32Array.from(new Set(outlying)), new Int32Array(longestPeriod)];
  const periods: number[] = [];
  for (let period = 2; period <= longestPeriod; period++) {
    const needed = Math.max(2, last / period / 2);
    if ((period & (period - 1)) !== 0 && periods.length < mostPeriods && positions.length >= needed) {
      counts.fill(0);
      for (let at = 0; at < positions.length; at++) counts[positions[at]! % period]!++;
      if (largest(counts) >= needed) periods.push(period);
    }
  }
  return periods;
}

function byBits(rows: Int32Array, keys: Int32Array, shift: number, count: number): Grouping {
  const groups = new Int32Array(rows.length);
  for (let at = 0; at < rows.length; at++) groups[at] = keys[rows[at]!]! >> shift;
  return { rows, groups, count };
}

function byPowersOfTwo(rows: Int32Array, position: Int32Array, period: number): Grouping {
  const coarser = (own: Int32Array) => byPowersOfTwo(own, position, period / 2);
  return { ...byOffset(rows, position, period), coarser: period > 2 ? coarser : undefined };
}

function byOffset(rows: Int32Array, position: Int32Array, period: number): Grouping {
  const groups = new Int32Array(rows.length);
  for (let at = 0; at < rows.length; at++) groups[at] = position[rows[at]!]! % period;
  return { rows, groups, count: period };
}

function byPhase(rows: Int32Array, sample: Sample): Grouping {
  const groups = new Int32Array(rows.length);
  for (let at = 0; at < rows.length; at++) groups[at] = Number(isDecode(sample, rows[at]!));
  return { rows, groups, count: 2 };
}

function byExpert(given: Int32Array, sample: Sample): Grouping {
  const count = expertCount(sample);
  const expertsOf = sample.expertsOf!;
  let listed = 0;
  for (let at = 0; at < given.length; at++) listed += expertsOf(given[at]!)?.length ?? 0;
  const [rows, groups] = [new Int32Array(listed), new Int32Array(listed)];
  listed = 0;
  for (let at = 0; at < given.length; at++) {
    const experts = expertsOf(given[at]!);
    for (let pick = 0; experts && pick < experts.length; pick++) {
      if (experts[pick]! < 0 || experts[pick]! >= count) continue;
      rows[listed] = given[at]!;
      groups[listed++] = experts[pick]!;
    }
  }
  return { rows: rows.subarray(0, listed), groups: groups.subarray(0, listed), count };
}

export function expertCount({ expertsOf, wholeRows }: Sample): number {
  let most = 0;
  for (let row = 0; row < wholeRows; row++) most = Math.max(most, largest(expertsOf?.(row) ?? new Int32Array()));
  return most + 1;
}
