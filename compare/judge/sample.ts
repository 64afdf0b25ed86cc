import type { NoiseLevel } from "../../goldens/stored/manifest.ts";
import type { CasePair } from "../align/cases.ts";
import { lookUpRows } from "../align/keys.ts";
import { loops } from "../loops/loops.ts";
import type { RowErrors } from "../measure/row-errors.ts";
import { keep, median, pick, quantile, quantileAt } from "../measure/statistics.ts";

/** One tensor's rows, with what is known of each that bears on judging it. */
export interface Sample extends RowErrors {
  cases: CasePair[];
  /** Equal for rows with the same input. Absent where all inputs differ. */
  units?: Int32Array;
  /** A row's experts in the golden. */
  expertsOf?(row: number): Int32Array | undefined;
  /** How much each row counts as evidence: less than 1 where its allowance is only a rough guess. */
  worth?: Float32Array;
  /** The rows that count: finite, and not sent elsewhere by a near-tie. */
  judged: Int32Array;
  /** How many more rows are left out as padding. */
  padding?: number;
  /** Where a few values may make up a row, so that noise changes its length: by how much it does. */
  gainNoise?: number;
  /** Each row's error, less what a different input or selection accounts for. */
  excess: Float32Array;
  /** The same for its gain, keeping the sign. */
  excessGain: Float32Array;
  /** The same, with the wider allowances that one row alone gets. */
  aloneExcess: Float32Array;
  /** Whether the row's input already held a NaN or an infinity. */
  inheritsNonFinite?(row: number): boolean;
}

/** Per row: the error that is accounted for in a group and alone, and the gain that is. */
export type Slack = Record<"shared" | "alone" | "gain", Float32Array>;

export interface Allowances extends Pick<Sample, "units" | "expertsOf" | "worth"> {
  /** 1 for each row that a near-tie sent elsewhere. */
  setAside?: Uint8Array;
  slack?: Slack;
}

export function toSample(errors: RowErrors, cases: CasePair[], allowances: Allowances = {}): Sample {
  const { units, expertsOf, worth, setAside, slack } = allowances;
  const { error, gain, size, nonFinite, wholeRows, projections } = errors;
  const [judged, aloneExcess] = [new Int32Array(error.length), new Float32Array(error.length)];
  const contexts = cases.map((own) => own.contexts);
  // Among a million sketched rows, some estimate is far above the truth.
  const sketchFactor = 1 + 4 / projections;
  // A row that mostly cancels keeps the rounding error of a usual one, so its size counts.
  loops.aloneExcess(error, gain, size, wholeRows, sketchFactor, slack?.alone, [aloneExcess]);
  return {
    ...errors,
    cases,
    units:
      units ??
      (contexts.length > 0 && contexts.every((own) => own !== undefined) ? lookUpRows(errors, contexts) : undefined),
    expertsOf,
    worth,
    judged: judged.subarray(0, loops.rowsWithout(nonFinite, setAside, [judged])),
    excess: slack ? beyond(error, slack.shared) : error,
    excessGain: slack ? beyond(gain, slack.gain) : gain,
    aloneExcess,
    inheritsNonFinite: slack && ((row) => slack.alone[row] === Infinity),
  };
}

/** Rows of zeros, as in a buffer that is partly filled, would make the noise of the others look like a local fault. */
export function withoutPadding(sample: Sample): Sample {
  const { zeros, blank } = sample;
  if (!zeros || blank) return sample;
  const judged = keep(sample.judged, (row) => !zeros[row]);
  return { ...sample, judged, padding: sample.judged.length - judged.length };
}

function beyond(values: Float32Array, slack: Float32Array): Float32Array {
  const rest = new Float32Array(values.length);
  loops.beyond(values, slack, [rest]);
  return rest;
}

/** How far from zero the values of the judged rows go. */
export function furthest({ judged }: Sample, values: Float32Array): number {
  return Math.abs(values[loops.worstRow(values, judged)] ?? 0);
}

export function levelOf(sample: Sample): NoiseLevel {
  return { typical: quantileAt(sample.excess, sample.judged, 0.5), worst: furthest(sample, sample.aloneExcess) };
}

/** Prefill may not read an 8-bit cache at all, so its rounding can show in decode rows alone. That counts up to `most`. */
export function levelWithCache(sample: Sample, most: number): NoiseLevel {
  const { typical, worst } = levelOf(sample);
  if (worst <= typical || typical >= most) return { typical, worst };
  const decoded = quantileAt(
    sample.excess,
    keep(sample.judged, (row) => isDecode(sample, row)),
    0.5,
  );
  return { typical: Math.max(typical, Math.min(decoded, most)), worst };
}

export function worstTenth({ aloneExcess, judged }: Sample): number {
  return quantileAt(aloneExcess, judged, 0.9);
}

/** A standard deviation, from the quarter of the rows nearest the median, so that a fault in half of them adds nothing. */
export function gainScatter({ gain, judged }: Sample): number {
  const gains = pick(gain, judged);
  const usual = median(gains);
  const apart = gains.map((own) => Math.abs(own - usual));
  return quantile(apart, 0.25) / 0.319;
}

export function distinctRows({ units }: Sample, rows: Int32Array): number {
  return units ? loops.countDistinct(units, rows) : rows.length;
}

/** The judged rows that are whole. They come first. */
export function judgedWhole({ judged, wholeRows }: Sample): Int32Array {
  const end = judged.findIndex((row) => row >= wholeRows);
  return end < 0 ? judged : judged.subarray(0, end);
}

export function isDecode({ cases, case: caseOf, position }: Sample, row: number): boolean {
  return position[row]! >= cases[caseOf[row]!]!.promptLength;
}
