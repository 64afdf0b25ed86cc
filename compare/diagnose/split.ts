import type { RowAlarm } from "../judge/alarm.ts";
import type { Limits } from "../judge/limits.ts";
import type { Sample } from "../judge/sample.ts";
import { brokenRows } from "../judge/tensor.ts";
import { keep, largest, mean, pick, quantileAt, rowsWhere } from "../measure/statistics.ts";
import type { Pattern } from "../result.ts";

/** The rows that are wrong, among those that could have been. */
export interface Split {
  sample: Sample;
  all: Int32Array;
  bad: Int32Array;
}

/** A part of the sentence on an error. */
export interface Clause {
  pattern: Pattern;
  text: string;
}

/** A guess at which rows are wrong. */
export interface Rule extends Clause {
  holds(row: number): boolean;
}

/**
 * Ways to cut the rows in two, the likeliest first: where their errors fall apart most clearly, and just below the
 * failing level, which a long tail of healthy errors does not reach.
 */
export function splitRows(sample: Sample, alarm: RowAlarm, limits: Limits): Split[] {
  if (alarm.check === "non-finite")
    return [{ sample, all: rowsWhere(sample.error.length, () => true), bad: brokenRows(sample) }];
  const all = sample.judged;
  if (alarm.check === "columns") return [{ sample, all, bad: all }];
  if (limits.fixed) return [{ sample, all, bad: keep(all, (row) => sample.error[row]! > limits.row.value) }];
  const byGain = alarm.check === "gain";
  const [signal, limit] = byGain
    ? [sample.excessGain.map(Math.abs), limits.gain]
    : [sample.excess, limits.typical.value];
  const level = alarm.evidence!.value;
  // Where a row's allowance is as large as the fault, the row could hide it, and says nothing.
  const seen = keep(all, (row) => Math.abs((byGain ? sample.gain : sample.error)[row]!) - signal[row]! < level / 2);
  const open = seen.length > all.length / 2 ? seen : all;
  const above = (cut: number) => keep(open, (row) => signal[row]! > cut);
  const clearest = clearestCut(pick(signal, open), limit);
  const [low, high] = [keep(open, (row) => signal[row]! <= clearest), above(clearest)].map((rows) =>
    quantileAt(signal, rows, 0.5),
  );
  const wild = keep(all, (row) => sample.aloneExcess[row]! > alarm.evidence!.limit.value);
  if (alarm.check === "row" && wild.length === 1) return [{ sample, all, bad: wild }];
  const first =
    alarm.check === "row"
      ? { sample, all, bad: wild }
      : { sample, all: open, bad: low! > limit || high! < 2.5 * low! ? open : above(clearest) };
  const others = [clearest, level / 3, level / 1.5].map((cut) => ({ sample, all: open, bad: above(cut) }));
  return [first, ...others.filter(({ bad }) => bad.length > 0 && bad.length < 0.8 * open.length)];
}

/** Otsu's threshold on a logarithmic scale that is flat well below the limit and far above it. */
function clearestCut(values: Float32Array, limit: number): number {
  const sorted = values.toSorted();
  const levels = sorted.map((value) => Math.log(Math.min(4 * limit, Math.max(limit / 2, value))));
  const total = mean(levels) * levels.length;
  let [cut, best, below] = [-1, 0, 0];
  for (let count = 1; count < levels.length; count++) {
    below += levels[count - 1]!;
    const apart = count * (levels.length - count) * (below / count - (total - below) / (levels.length - count)) ** 2;
    if (apart > best + 1e-6) [cut, best] = [sorted[count - 1]!, apart];
  }
  return cut;
}

/** The lowest and the highest of the rows' `values` from which on wrong rows most outnumber right ones. */
export function bestStarts(values: Int32Array, all: Int32Array, bad: Int32Array): [number, number] {
  const balance = new Int32Array(largest(values) + 1);
  for (const row of all) balance[values[row]!]!--;
  for (const row of bad) balance[values[row]!]! += 2;
  let [low, high, best] = [0, 0, 0];
  for (let start = balance.length - 1, sum = 0; start >= 0; start--) {
    sum += balance[start]!;
    if (sum > best) [high, best] = [start, sum];
    if (sum === best && best > 0) low = start;
  }
  return [low, high];
}
