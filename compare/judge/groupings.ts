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
}

const { longestPeriod, mostPeriods, pageBits } = policy;

/**
 * Makes, each when called, the groupings: all rows, a phase, a case, an onset, a page, a period, an expert.
 * `outliers` are the rows that are out of bounds by themselves.
 */
export function groupingsOf(sample: Sample, outliers: Int32Array): ((rows: Int32Array) => Grouping)[] {
  const { position, cases, expertsOf } = sample;
  const last = largest(position);
  const by = (count: number, groupOf: (row: number) => number, traits?: Partial<Grouping>) => (rows: Int32Array) => ({
    rows,
    groups: rows.map(groupOf),
    count,
    ...traits,
  });
  const periods = suspectPeriods(new Set(outliers.map((row) => position[row]!)), last);
  return [
    by(1, () => 0),
    by(2, (row) => Number(isDecode(sample, row))),
    by(cases.length, (row) => sample.case[row]!),
    by(last + 1, (row) => position[row]!, { cumulative: true }),
    by((last >> pageBits) + 1, (row) => position[row]! >> pageBits, { pages: true }),
    ...periods.map((period) => by(period, (row) => position[row]! % period)),
    ...(expertsOf ? [(rows: Int32Array) => byExpert(rows, sample)] : []),
  ];
}

/** Every power of two, and each other period that has an offset at which half of the positions are out of bounds. */
function suspectPeriods(outlying: Set<number>, last: number): number[] {
  const [powers, others]: [number[], number[]] = [[], []];
  for (let period = 2; period <= longestPeriod; period++) {
    const needed = Math.max(2, last / period / 2);
    if ((period & (period - 1)) === 0) powers.push(period);
    else if (others.length < mostPeriods && outlying.size >= needed) {
      const counts = new Int32Array(period);
      for (const position of outlying) counts[position % period]!++;
      if (largest(counts) >= needed) others.push(period);
    }
  }
  return [...powers, ...others];
}

function byExpert(given: Int32Array, sample: Sample): Grouping {
  const count = expertCount(sample);
  const [rows, groups]: [number[], number[]] = [[], []];
  for (const row of given)
    for (const expert of sample.expertsOf!(row) ?? []) {
      if (expert < 0 || expert >= count) continue;
      rows.push(row);
      groups.push(expert);
    }
  return { rows: Int32Array.from(rows), groups: Int32Array.from(groups), count };
}

export function expertCount({ expertsOf, wholeRows }: Sample): number {
  let most = 0;
  for (let row = 0; row < wholeRows; row++) most = Math.max(most, largest(expertsOf?.(row) ?? new Int32Array()));
  return most + 1;
}
