import { caseLengths } from "./align/rows.ts";
import { expertCount } from "./judge/groupings.ts";
import { judgedWhole, type Sample } from "./judge/sample.ts";

const stretches = 96;
const rounded = (value: number) => Number(value.toPrecision(3));

/** Per case and position, the error to show, or -1 where there is none. A row that is not finite counts as 100% off. */
export function shownErrors(sample: Sample): Float32Array[] {
  const { case: caseOf, position, judged, wholeRows, error, aloneExcess, nonFinite } = sample;
  const shown = caseLengths(sample).map((length) => new Float32Array(length).fill(-1));
  for (let at = 0; at < judged.length; at++) {
    const row = judged[at]!;
    // A sketch's estimate can be far above the truth, so a sketched row counts with the part that is sure.
    shown[caseOf[row]!]![position[row]!] = row < wholeRows ? error[row]! : aloneExcess[row]!;
  }
  for (let row = 0; judged.length < error.length && row < error.length; row++)
    if (nonFinite[row]) shown[caseOf[row]!]![position[row]!] = 1;
  return shown;
}

/** The worst of the shown errors in equal stretches of the cases' positions. */
export function errorByPosition(shown: Float32Array[], lengths: number[]): (number | null)[] {
  const total = lengths.reduce((sum, length) => sum + length, 0);
  const worst = new Float32Array(Math.min(stretches, total)).fill(-1);
  let start = 0;
  shown.forEach((errors, index) => {
    raise(worst, errors, start, total);
    start += lengths[index]!;
  });
  return Array.from(worst, (error) => (error < 0 ? null : rounded(error)));
}

function raise(worst: Float32Array, errors: Float32Array, start: number, total: number): void {
  for (let position = 0; position < errors.length; ) {
    const stretch = Math.floor(((start + position) * worst.length) / total);
    const end = Math.min(errors.length, Math.ceil(((stretch + 1) * total) / worst.length) - start);
    let most = worst[stretch]!;
    for (; position < end; position++) if (errors[position]! > most) most = errors[position]!;
    worst[stretch] = most;
  }
}

export function errorByExpert(sample: Sample, known?: number): (number | null)[] | undefined {
  const { expertsOf, wholeRows, nonFinite, error } = sample;
  if (!expertsOf) return undefined;
  const length = known ?? expertCount(sample);
  const [sums, counts] = [new Float64Array(length), new Int32Array(length)];
  const judged = new Set(judgedWhole(sample));
  for (let row = 0; row < wholeRows; row++) {
    const experts = judged.has(row) || nonFinite[row] ? expertsOf(row) : undefined;
    for (let at = 0; experts && at < experts.length; at++) {
      sums[experts[at]!]! += nonFinite[row] ? 1 : error[row]!;
      counts[experts[at]!]!++;
    }
  }
  return Array.from(counts, (rows, expert) => (rows ? rounded(sums[expert]! / rows) : null));
}
