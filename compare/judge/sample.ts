import type { NoiseLevel } from "../../goldens/run-folder/manifest.ts";
import type { CasePair } from "../align/cases.ts";
import { lookUpRows } from "../align/keys.ts";
import type { RowErrors } from "../measure/row-errors.ts";
import {
  countFlagged,
  keep,
  largest,
  median,
  pick,
  quantile,
  quantileAt,
  rowsWhere,
  worstRow,
} from "../measure/statistics.ts";
import { rows as policy } from "./policy.ts";

/** One tensor's rows, with what is known of each that bears on judging it. */
export interface Sample extends RowErrors {
  cases: CasePair[];
  /** Equal for rows with the same input. Absent where all inputs differ. */
  units?: Int32Array;
  /** Equal for rows of attention that have the same input themselves, whatever lies before them. */
  queries?: Int32Array;
  /** A row's experts in the golden. */
  expertsOf?(row: number): Int32Array | undefined;
  /** How much each row counts as evidence: less than 1 where its allowance is only a rough guess. */
  weight?: Float32Array;
  /** The rows that count: finite, and not sent elsewhere by a near-tie. */
  judged: Int32Array;
  summary: Summary;
  /** How many more rows are left out as padding. */
  padding?: number;
  /** Each row's error, less what a different input or selection accounts for. */
  excess: Float32Array;
  /** The same for its gain, keeping the sign. */
  excessGain: Float32Array;
  /** The same, with the wider allowances that one row alone gets. */
  aloneExcess: Float32Array;
  /** Whether the row's input already held a NaN or an infinity. */
  inheritsNonFinite?(row: number): boolean;
}

/** Of the judged rows. */
interface Summary extends NoiseLevel {
  /** How many different inputs they have. */
  distinct: number;
  /** Medians. `typical` is that of `excess`, and `worst` the largest `aloneExcess`. */
  error: number;
  gain: number;
}

/** Per row: the error that is accounted for in a group and alone, and the gain that is. */
export type Explained = Record<"shared" | "alone" | "gain", Float32Array>;

export interface Allowances extends Pick<Sample, "units" | "expertsOf" | "weight"> {
  /** 1 for each row that a near-tie sent elsewhere. */
  setAside?: Uint8Array;
  explained?: Explained;
}

export function toSample(errors: RowErrors, cases: CasePair[], allowances: Allowances = {}): Sample {
  const { units, expertsOf, weight, setAside, explained } = allowances;
  const { error, gain, nonFinite } = errors;
  const contexts = cases.map((own) => own.contexts);
  const rows = {
    ...errors,
    cases,
    units:
      units ??
      (contexts.length > 0 && contexts.every((own) => own !== undefined) ? lookUpRows(errors, contexts) : undefined),
    expertsOf,
    weight,
    excess: explained ? beyond(error, explained.shared) : error,
    excessGain: explained ? beyond(gain, explained.gain) : gain,
    aloneExcess: aloneExcess(errors, explained?.alone),
    inheritsNonFinite: explained && ((row: number) => explained.alone[row] === Infinity),
  };
  const judged = rowsWhere(error.length, (row) => !nonFinite[row] && !setAside?.[row]);
  return judging(rows, judged);
}

/** The sample in which only these rows count. */
export function judging(rows: Omit<Sample, "judged" | "summary">, judged: Int32Array): Sample {
  const usual = (values: Float32Array) => quantileAt(values, judged, 0.5);
  const error = usual(rows.error);
  const summary = {
    distinct: distinctRows(rows, judged),
    error,
    gain: usual(rows.gain),
    typical: rows.excess === rows.error ? error : usual(rows.excess),
    worst: furthest({ judged }, rows.aloneExcess),
  };
  return { ...rows, judged, summary };
}

/** Rows of zeros, as in a buffer that is partly filled, would make the noise of the others look like a local fault. */
export function withoutPadding(sample: Sample): Sample {
  const { zeros, blank } = sample;
  if (!zeros || blank) return sample;
  const judged = keep(sample.judged, (row) => !zeros[row]);
  return { ...judging(sample, judged), padding: sample.judged.length - judged.length };
}

/** Each value, moved toward zero by the part that is explained. */
function beyond(values: Float32Array, explained: Float32Array): Float32Array {
  return values.map((value, row) => Math.sign(value) * Math.max(0, Math.abs(value) - explained[row]! || 0));
}

function aloneExcess({ error, gain, size, wholeRows, projections }: RowErrors, explained?: Float32Array): Float32Array {
  const sure = 1 / (1 + policy.sketchExcess / projections);
  const excess = error.slice();
  for (let row = wholeRows; row < excess.length; row++)
    excess[row] = Math.max(sure * error[row]!, Math.abs(gain[row]!));
  const rest = explained ? beyond(excess, explained) : excess;
  // A row that mostly cancels keeps the rounding error of a usual one, so its size counts.
  for (let row = 0; row < rest.length; row++) rest[row]! *= size[row]!;
  return rest;
}

/** How far from zero the values of the judged rows go. */
export function furthest({ judged }: Pick<Sample, "judged">, values: Float32Array): number {
  return Math.abs(values[worstRow(values, judged)] ?? 0);
}

/** Prefill may not read a coarse cache, so with one the noise of decode rows counts too. */
export function levelOf(sample: Sample, coarseCache = false): NoiseLevel {
  const { excess, judged } = sample;
  const { typical, worst } = sample.summary;
  if (!coarseCache || worst <= typical || typical >= policy.cacheNoise) return { typical, worst };
  const decoded = keep(judged, (row) => isDecode(sample, row));
  return { typical: Math.max(typical, Math.min(quantileAt(excess, decoded, 0.5), policy.cacheNoise)), worst };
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

export function distinctRows({ units }: Pick<Sample, "units">, rows: Int32Array): number {
  if (!units) return rows.length;
  const seen = new Uint8Array(largest(units) + 1);
  for (let at = 0; at < rows.length; at++) seen[units[rows[at]!]!] = 1;
  return countFlagged(seen, 1);
}

/** The judged rows that are whole. They come first. */
export function judgedWhole({ judged, wholeRows }: Sample): Int32Array {
  const end = judged.findIndex((row) => row >= wholeRows);
  return end < 0 ? judged : judged.subarray(0, end);
}

export function isDecode({ cases, case: caseOf, position }: Sample, row: number): boolean {
  return position[row]! >= cases[caseOf[row]!]!.promptLength;
}
