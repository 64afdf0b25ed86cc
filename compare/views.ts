import { type Keyed, startsOf } from "./align/keys.ts";
import { expertCount } from "./judge/groupings.ts";
import { judgedWhole, type Sample } from "./judge/sample.ts";

const stretches = 96;
const rounded = (value: number) => Number(value.toPrecision(3));

type Shown = Keyed & Pick<Sample, "error">;

/** A row that was set aside has -1. A row that is not finite counts as 100% off. */
export function shownErrors(sample: Sample): Shown {
  const error = new Float32Array(sample.nonFinite).map((flags) => (flags ? 1 : -1));
  // A sketch's estimate can be far above the truth, so a sketched row counts with the part that is sure.
  for (const row of sample.judged) error[row] = (row < sample.wholeRows ? sample.error : sample.aloneExcess)[row]!;
  return { case: sample.case, position: sample.position, error };
}

/** The worst error in equal stretches of the cases' positions. */
export function errorByPosition(shown: Shown, lengths: Int32Array): (number | null)[] {
  const starts = startsOf(lengths);
  const worst = new Float32Array(Math.min(stretches, starts.at(-1)!)).fill(-1);
  const { case: cases, position, error } = shown;
  for (let row = 0, total = starts.at(-1)!; row < error.length; row++) {
    const stretch = Math.floor(((starts[cases[row]!]! + position[row]!) * worst.length) / total);
    if (error[row]! > worst[stretch]!) worst[stretch] = error[row]!;
  }
  return Array.from(worst, (most) => (most < 0 ? null : rounded(most)));
}

export function errorByExpert(sample: Sample, known?: number): (number | null)[] | undefined {
  const { expertsOf, wholeRows, nonFinite, error } = sample;
  if (!expertsOf) return undefined;
  const length = known ?? expertCount(sample);
  const [sums, counts] = [new Float64Array(length), new Int32Array(length)];
  const judged = new Set(judgedWhole(sample));
  for (let row = 0; row < wholeRows; row++) {
    if (!judged.has(row) && !nonFinite[row]) continue;
    for (const expert of expertsOf(row) ?? []) {
      sums[expert]! += nonFinite[row] ? 1 : error[row]!;
      counts[expert]!++;
    }
  }
  return Array.from(counts, (rows, expert) => (rows ? rounded(sums[expert]! / rows) : null));
}
