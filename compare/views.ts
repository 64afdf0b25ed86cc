import { expertCount } from "./judge/groups.ts";
import type { Sample } from "./judge/sample.ts";

const stretches = 96;
const rounded = (value: number) => Number(value.toPrecision(3));

/** A sketch's estimate can be far above the truth, so a sketched row counts with the part that is sure. */
function shownError(sample: Sample, row: number): number {
  return row < sample.wholeRows ? sample.error[row]! : sample.aloneExcess[row]!;
}

/** The worst error in equal stretches of the cases' positions. A row that is not finite counts as 100% off. */
export function errorByPosition(sample: Sample, lengths: number[]): (number | null)[] {
  const starts = [0];
  for (const length of lengths) starts.push(starts.at(-1)! + length);
  const total = starts.at(-1)!;
  const worst = new Float32Array(Math.min(stretches, total)).fill(-1);
  const note = (row: number, error: number) => {
    const stretch = Math.floor(((starts[sample.case[row]!]! + sample.position[row]!) * worst.length) / total);
    if (error > worst[stretch]!) worst[stretch] = error;
  };
  for (const row of sample.judged) note(row, shownError(sample, row));
  for (let row = 0; row < sample.nonFinite.length; row++) if (sample.nonFinite[row]) note(row, 1);
  return Array.from(worst, (error) => (error < 0 ? null : rounded(error)));
}

export function errorByExpert(sample: Sample, experts = expertCount(sample)): (number | null)[] | undefined {
  if (!sample.experts) return undefined;
  const [sums, counts] = [new Float64Array(experts), new Int32Array(experts)];
  const judged = new Set(sample.judged.filter((row) => row < sample.wholeRows));
  for (let row = 0; row < sample.wholeRows; row++)
    for (const expert of judged.has(row) || sample.nonFinite[row] ? (sample.experts[row] ?? []) : []) {
      sums[expert]! += sample.nonFinite[row] ? 1 : sample.error[row]!;
      counts[expert]!++;
    }
  return Array.from(sums, (sum, expert) => (counts[expert] ? rounded(sum / counts[expert]) : null));
}
