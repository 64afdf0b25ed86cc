import type { NoiseLevel } from "../../goldens/stored/manifest.ts";
import type { CasePair } from "../align/cases.ts";
import type { RowErrors } from "../measure/row-errors.ts";
import { largest, median, pick, quantile, rowsWhere } from "../measure/statistics.ts";

/** One tensor's rows, with what is known of each that bears on judging it. */
export interface Sample extends RowErrors {
  cases: CasePair[];
  /** Equal for rows with the same input. Absent where all inputs differ. */
  units?: Int32Array;
  /** Each row's experts in the golden. */
  experts?: (Int32Array | undefined)[];
  /** How much each row counts as evidence: less than 1 where its allowance is only a rough guess. */
  worth?(row: number): number;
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

export interface Allowances extends Pick<Sample, "units" | "experts" | "worth"> {
  setAside?(row: number): boolean;
  /** The error that is accounted for, in a group and alone. */
  slack?: { shared: Float32Array; alone: Float32Array; gain: Float32Array };
}

export function toSample(errors: RowErrors, cases: CasePair[], { setAside, slack, ...known }: Allowances = {}): Sample {
  const { error, gain, size, nonFinite, wholeRows, projections } = errors;
  // Among a million sketched rows, some estimate is far above the truth.
  const sketchFactor = 1 + 4 / projections;
  const [excess, excessGain] = slack ? [error.slice(), gain.slice()] : [error, gain];
  const aloneExcess = new Float32Array(error.length);
  for (let row = 0; row < error.length; row++) {
    const alone = row < wholeRows ? error[row]! : Math.max(error[row]! / sketchFactor, Math.abs(gain[row]!));
    // A row that mostly cancels keeps the rounding error of a usual one.
    aloneExcess[row] = size[row]! * (slack ? Math.max(0, alone - slack.alone[row]!) : alone);
    if (!slack) continue;
    excess[row] = Math.max(0, error[row]! - slack.shared[row]!);
    excessGain[row] = Math.sign(gain[row]!) * Math.max(0, Math.abs(gain[row]!) - slack.gain[row]!);
  }
  const judged = rowsWhere(error.length, (row) => !nonFinite[row] && !setAside?.(row));
  const inheritsNonFinite = slack && ((row: number) => slack.alone[row] === Infinity);
  const units = known.units ?? contextsOf(errors, cases);
  return { ...errors, ...known, units, cases, judged, excess, excessGain, aloneExcess, inheritsNonFinite };
}

function contextsOf({ case: caseOf, position }: RowErrors, cases: CasePair[]): Int32Array | undefined {
  if (!cases[0]?.contexts) return undefined;
  const units = new Int32Array(caseOf.length);
  for (let row = 0; row < units.length; row++) units[row] = cases[caseOf[row]!]!.contexts![position[row]!] ?? 0;
  return units;
}

export function levelOf({ judged, excess, aloneExcess }: Sample): NoiseLevel {
  let worst = 0;
  for (const row of judged) worst = Math.max(worst, aloneExcess[row]!);
  return { typical: median(pick(excess, judged)), worst };
}

export function worstTenth({ aloneExcess, judged }: Sample): number {
  return quantile(pick(aloneExcess, judged), 0.9);
}

export function distinctRows({ units }: Sample, rows: Int32Array): number {
  if (!units) return rows.length;
  const seen = new Uint8Array(largest(units) + 1);
  let distinct = 0;
  for (let at = 0; at < rows.length; at++) {
    distinct += 1 - seen[units[rows[at]!]!]!;
    seen[units[rows[at]!]!] = 1;
  }
  return distinct;
}

export function isDecode({ cases, case: caseOf, position }: Sample, row: number): boolean {
  return position[row]! >= cases[caseOf[row]!]!.promptLength;
}
