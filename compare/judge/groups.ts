import { keep, largest, rowsWhere } from "../measure/statistics.ts";
import { type Grouping, groupingsOf } from "./groupings.ts";
import { rows as policy } from "./policy.ts";
import { distinctRows, type Sample } from "./sample.ts";

/** A value for each row, and the bounds that a group's mean of it should keep. */
export interface Signal {
  values: Float32Array;
  low: number;
  high: number;
  /** What a report shows for it. */
  shown: Float32Array;
}

/** The groups of judged rows whose mean is out of bounds. In a mean, rows with the same input share one vote. */
export function* outlyingGroups(sample: Sample, { values, low, high, shown }: Signal) {
  const { judged, units, position } = sample;
  const votes = votesOf(sample);
  let byUnit: Int32Array | undefined;
  const outliers = keep(judged, (row) => values[row]! < low || values[row]! > high);
  for (const group of groupingsOf(sample, outliers)) {
    const grouping = group(judged);
    const means = meansOf(grouping, votes, values);
    const outlying = rowsWhere(means.length, (at) => means[at]! < low || means[at]! > high).reverse();
    if (outlying.length === 0) continue;
    byUnit ??= units && judged.toSorted((a, b) => units[a]! - units[b]! || position[b]! - position[a]!);
    const distinct = distinctCounts(byUnit ? group(byUnit) : grouping, sample);
    const shownMeans = meansOf(grouping, votes, shown);
    const inOnePage = grouping.pages ?? false;
    for (const at of outlying)
      if (distinct[at]! >= 2)
        yield { distinct: distinct[at]!, mean: means[at]!, shownMean: shownMeans[at]!, inOnePage };
  }
}

/** Whether these rows lie at random: no group holds more of them than chance explains. */
export function areScattered(sample: Sample, wrong: Int32Array): boolean {
  const { most, ofGroup, surprise } = policy.scattered;
  const share = distinctRows(sample, wrong) / sample.summary.distinct;
  if (!(share < most)) return false;
  const values = new Float32Array(sample.error.length);
  for (const row of wrong) values[row] = 1;
  const term = (own: number, usual: number) => (own > 0 ? own * Math.log(own / usual) : 0);
  const signal = { values, low: 0, high: Math.max(share, ofGroup), shown: values };
  for (const { distinct, mean } of outlyingGroups({ ...sample, weight: undefined }, signal))
    if (distinct * (term(mean, share) + term(1 - mean, 1 - share)) > surprise) return false;
  return true;
}

function votesOf({ judged, units, weight, error }: Sample): Float64Array {
  const votes = weight ? new Float64Array(weight) : new Float64Array(error.length).fill(1);
  if (!units) return votes;
  const copies = new Int32Array(largest(units) + 1);
  for (let at = 0; at < judged.length; at++) copies[units[judged[at]!]!]!++;
  for (let row = 0; row < votes.length; row++) votes[row]! /= copies[units[row]!]!;
  return votes;
}

function meansOf({ rows, groups, count, cumulative }: Grouping, votes: Float64Array, values: Float32Array) {
  const [weights, sums] = [new Float64Array(count), new Float64Array(count)];
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at]!;
    weights[groups[at]!]! += votes[row]!;
    sums[groups[at]!]! += votes[row]! * values[row]!;
  }
  if (cumulative) [weights, sums].forEach(addLater);
  for (let group = 0; group < count; group++) sums[group]! /= weights[group]!;
  return sums;
}

/** With equal inputs side by side and the last position first, one look back tells whether a group has met an input. */
function distinctCounts({ rows, groups, count, cumulative }: Grouping, { units, weight }: Sample): Float64Array {
  const [distinct, lastUnit] = [new Float64Array(count), new Int32Array(count).fill(-1)];
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at]!;
    const unit = units ? units[row]! : row;
    const memory = cumulative ? 0 : groups[at]!;
    if (lastUnit[memory] !== unit) distinct[groups[at]!]! += weight ? weight[row]! : 1;
    lastUnit[memory] = unit;
  }
  if (cumulative) addLater(distinct);
  return distinct;
}

function addLater(totals: Float64Array): void {
  for (let group = totals.length - 2; group >= 0; group--) totals[group]! += totals[group + 1]!;
}
