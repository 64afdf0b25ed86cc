import type { Limits } from "../judge/limits.ts";
import type { Sample } from "../judge/sample.ts";
import { type Alarm, brokenRows } from "../judge/tensor.ts";
import { mean, pick, rowsWhere } from "../measure/statistics.ts";

/** The rows that are wrong, among those that could have been. */
export interface Split {
  sample: Sample;
  all: Int32Array;
  bad: Int32Array;
}

/** Cuts the rows in two where their errors fall apart most clearly, unless even the better ones are not healthy. */
export function splitRows(sample: Sample, alarm: Alarm, limits: Limits): Split {
  if (alarm.test === "non-finite")
    return { sample, all: rowsWhere(sample.error.length, () => true), bad: brokenRows(sample) };
  const all = sample.judged;
  if (alarm.test === "columns") return { sample, all, bad: all };
  if (limits.fixed) return { sample, all, bad: all.filter((row) => sample.error[row]! > limits.row.value) };
  const [signal, limit] =
    alarm.test === "gain" ? [sample.excessGain.map(Math.abs), limits.gain] : [sample.excess, limits.typical.value];
  // A few wild rows hardly show in the variance.
  const cut = alarm.test === "row" ? Math.sqrt(alarm.evidence!.value * limit) : clearestCut(pick(signal, all), limit);
  const [bad, good] = [all.filter((row) => signal[row]! > cut), all.filter((row) => signal[row]! <= cut)];
  if (bad.length === 0) return { sample, all, bad: all.filter((row) => sample.aloneExcess[row]! > limits.row.value) };
  const [low, high] = [mean(pick(signal, good)), mean(pick(signal, bad))];
  return { sample, all, bad: low > limit || high < 2.5 * low ? all : bad };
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
