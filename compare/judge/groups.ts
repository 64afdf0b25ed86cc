import { largest } from "../measure/statistics.ts";
import { isDecode, type Sample } from "./sample.ts";

/** One way to sort rows into groups that a fault could single out. */
interface Grouping {
  groups: number;
  of(row: number): Iterable<number>;
  /** Whether each group also holds the rows of all later ones. */
  cumulative?: boolean;
}

export interface Tally {
  /** Rows with different inputs. */
  distinct: number;
  /** The mean of each series over the group's rows, in which rows with the same input share one vote. */
  means: number[];
}

const periods = [2, 4, 8, 16, 32, 64, 128, 256];

function groupings(sample: Sample): Grouping[] {
  const { position, experts, cases } = sample;
  return [
    { groups: 1, of: () => [0] },
    { groups: 2, of: (row) => [Number(isDecode(sample, row))] },
    { groups: cases.length, of: (row) => [sample.case[row]!] },
    { groups: largest(position) + 1, of: (row) => [position[row]!], cumulative: true },
    { groups: Math.floor(largest(position) / 16) + 1, of: (row) => [position[row]! >> 4] },
    ...periods.map((period) => ({ groups: period, of: (row: number) => [position[row]! % period] })),
    ...(experts ? [{ groups: expertCount(sample), of: (row: number) => experts[row] ?? [] }] : []),
  ];
}

export function expertCount({ experts = [], wholeRows }: Sample): number {
  return 1 + largest(experts.slice(0, wholeRows).map((ids) => largest(ids ?? [])));
}

/** Goes through every group of judged rows: all of them, a phase, a case, an onset, a page, a period, an expert. */
export function* tallies(sample: Sample, series: Float32Array[]): Generator<Tally> {
  const { units, position } = sample;
  // With equal inputs side by side and the last position first, one look back tells whether a group has met an input.
  const rows = units
    ? sample.judged.toSorted((a, b) => units[a]! - units[b]! || position[b]! - position[a]!)
    : sample.judged;
  const copies = new Int32Array(largest(units ?? []) + 1);
  for (const row of units ? rows : []) copies[units![row]!]!++;
  for (const { groups, of, cumulative } of groupings(sample)) {
    const [counts, distinct, lastUnit] = [
      new Float64Array(groups),
      new Float64Array(groups),
      new Int32Array(groups).fill(-1),
    ];
    const sums = series.map(() => new Float64Array(groups));
    for (const row of rows)
      for (const group of of(row)) {
        const [unit, memory] = [units ? units[row]! : row, cumulative ? 0 : group];
        const worth = sample.worth?.(row) ?? 1;
        const weight = worth / (units ? copies[unit]! : 1);
        counts[group]! += weight;
        if (lastUnit[memory] !== unit) distinct[group]! += worth;
        lastUnit[memory] = unit;
        for (let at = 0; at < series.length; at++) sums[at]![group]! += weight * series[at]![row]!;
      }
    for (let group = groups - 1; group >= 0; group--) {
      if (cumulative && group + 1 < groups)
        for (const totals of [counts, distinct, ...sums]) totals[group]! += totals[group + 1]!;
      if (distinct[group]! >= 2)
        yield { distinct: distinct[group]!, means: sums.map((totals) => totals[group]! / counts[group]!) };
    }
  }
}
