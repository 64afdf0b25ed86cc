import type { NoiseLevel } from "../../goldens/stored/manifest.ts";
import type { CasePair } from "../align/cases.ts";
import { lookUpRows } from "../align/rows.ts";
import type { RowErrors } from "../measure/row-errors.ts";
import { largestInt, quantileAt, worstRow } from "../measure/statistics.ts";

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
  const contexts = cases.map((pair) => pair.contexts);
  return {
    ...errors,
    cases,
    units: units ?? (contexts[0] && lookUpRows(errors, contexts)),
    expertsOf,
    worth,
    judged: rowsWithout(errors.nonFinite, setAside),
    excess: slack ? beyond(errors.error, slack.shared) : errors.error,
    excessGain: slack ? beyond(errors.gain, slack.gain) : errors.gain,
    aloneExcess: aloneExcessOf(errors, slack?.alone),
    inheritsNonFinite: slack && ((row) => slack.alone[row] === Infinity),
  };
}

function rowsWithout(flags: Uint8Array, others = flags): Int32Array {
  const rows = new Int32Array(flags.length);
  let found = 0;
  for (let row = 0; row < flags.length; row++) if ((flags[row]! | others[row]!) === 0) rows[found++] = row;
  return rows.subarray(0, found);
}

/** Each value, moved toward zero by its slack. */
function beyond(values: Float32Array, slack: Float32Array): Float32Array {
  const rest = new Float32Array(values.length);
  for (let row = 0; row < rest.length; row++)
    rest[row] = Math.sign(values[row]!) * Math.max(0, Math.abs(values[row]!) - slack[row]!);
  return rest;
}

function aloneExcessOf({ error, gain, size, wholeRows, projections }: RowErrors, slack?: Float32Array): Float32Array {
  // Among a million sketched rows, some estimate is far above the truth.
  const sketchFactor = 1 + 4 / projections;
  const excess = new Float32Array(error.length);
  for (let row = 0; row < error.length; row++) {
    const alone = row < wholeRows ? error[row]! : Math.max(error[row]! / sketchFactor, Math.abs(gain[row]!));
    // A row that mostly cancels keeps the rounding error of a usual one.
    excess[row] = size[row]! * (slack ? Math.max(0, alone - slack[row]!) : alone);
  }
  return excess;
}

export function levelOf({ judged, excess, aloneExcess }: Sample): NoiseLevel {
  return { typical: quantileAt(excess, judged, 0.5), worst: aloneExcess[worstRow(aloneExcess, judged)] ?? 0 };
}

export function worstTenth({ aloneExcess, judged }: Sample): number {
  return quantileAt(aloneExcess, judged, 0.9);
}

export function distinctRows({ units }: Sample, rows: Int32Array): number {
  if (!units) return rows.length;
  const seen = new Uint8Array(largestInt(units) + 1);
  let distinct = 0;
  for (let at = 0; at < rows.length; at++) {
    distinct += 1 - seen[units[rows[at]!]!]!;
    seen[units[rows[at]!]!] = 1;
  }
  return distinct;
}

/** The judged rows that are whole. They come first. */
export function judgedWhole({ judged, wholeRows }: Sample): Int32Array {
  const end = judged.findIndex((row) => row >= wholeRows);
  return end < 0 ? judged : judged.subarray(0, end);
}

export function isDecode({ cases, case: caseOf, position }: Sample, row: number): boolean {
  return position[row]! >= cases[caseOf[row]!]!.promptLength;
}
