import { nonFiniteFlags } from "../kernel/measure-rows.ts";
import { countFlagged, keep, largest, median, rowsWhere, worstRow } from "../measure/statistics.ts";
import type { TensorResult } from "../result.ts";
import type { RowAlarm } from "./alarm.ts";
import { groupAlarm, groupLimit } from "./group-alarm.ts";
import type { Limits } from "./limits.ts";
import { rows as policy } from "./policy.ts";
import { distinctRows, type Sample, worstTenth } from "./sample.ts";

type RowCheck = (sample: Sample, limits: Limits) => RowAlarm | undefined;

const derivedChecks: RowCheck[] = [nonFinite, groupAlarm, oneRow, worstTenthOfRows, oneColumn, rareRows];
/** A limit that the user set holds for every row as it is. */
const fixedChecks: RowCheck[] = [nonFinite, oneRow];

/** The first check that the tensor fails. */
export function checkTensor(sample: Sample, limits: Limits): RowAlarm | undefined {
  const own = forRowsOf(sample, limits);
  for (const check of limits.fixed ? fixedChecks : derivedChecks) {
    const alarm = check(sample, own);
    if (alarm) return alarm;
  }
  return undefined;
}

/** The wider limit for one row is for the worst of many. */
function forRowsOf(sample: Sample, limits: Limits): Limits {
  return sample.summary.distinct > 1 ? limits : { ...limits, row: limits.typical };
}

export function figuresOf(sample: Sample, given: Limits): TensorResult {
  const { judged, error, summary, nonFinite, padding = 0 } = sample;
  const [limits, distinct, worst] = [forRowsOf(sample, given), summary.distinct, worstRow(error, judged)];
  const { typical, sharedGain } = limits;
  return {
    status: "pass",
    rows: error.length,
    distinctRows: distinct,
    setAside: error.length - judged.length - countFlagged(nonFinite, 0xff) - padding,
    error: summary.error,
    limit: groupLimit(typical, limits, distinct),
    worst:
      worst < 0
        ? null
        : { error: error[worst]!, case: sample.cases[sample.case[worst]!]!.name, position: sample.position[worst]! },
    rowLimit: limits.row.value,
    gain: 1 + summary.gain,
    gainLimit: groupLimit(sharedGain.value < typical.value ? sharedGain : typical, limits, distinct).value,
  };
}

export function brokenRows({ nonFinite }: Pick<Sample, "nonFinite">): Int32Array {
  const broken = nonFiniteFlags.candidate | nonFiniteFlags.differ;
  return rowsWhere(nonFinite.length, (row) => (nonFinite[row]! & broken) === broken);
}

/** Whether a row only changed its length, which neither rounding nor a softmax does. */
export function isScaled({ gain, error }: Sample, row: number): boolean {
  return Math.abs(gain[row]!) >= policy.onlyScaled * error[row]!;
}

function nonFinite(sample: Sample): RowAlarm | undefined {
  const isNew = (row: number) => !sample.inheritsNonFinite?.(row);
  return brokenRows(sample).some(isNew) ? { check: "non-finite" } : undefined;
}

function oneRow(sample: Sample, limits: Limits): RowAlarm | undefined {
  const alarm = rareRows(sample, limits);
  return alarm?.rare ? undefined : alarm;
}

/** Any row beyond its limit, and whether there are so few and so near to it that a softmax explains them. */
function rareRows(sample: Sample, { row: limit, rareRow, fixed }: Limits): RowAlarm | undefined {
  const { judged, error, aloneExcess } = sample;
  const measure = fixed ? error : aloneExcess;
  const worst = fixed || sample.summary.worst > limit.value ? worstRow(measure, judged) : -1;
  if (!(measure[worst]! > limit.value)) return undefined;
  const [over, rows] = [keep(judged, (row) => measure[row]! > limit.value), sample.summary.distinct];
  const few = Math.max(Math.min(policy.rare.rows, rows * policy.rare.amongFew), rows * policy.rare.amongMany);
  const rare =
    measure[worst]! <= rareRow && separateEvents(sample, over) <= few && !over.some((row) => isScaled(sample, row));
  return { check: "row", rare, evidence: { measure: "worst row's error", value: error[worst]!, limit } };
}

/**
 * Rows with one query round the same logits in the same way, so one bad rounding can show in several of them. They count
 * once where chance would not have put them together, and where they are only the tail of that query's rows.
 */
function separateEvents(sample: Sample, over: Int32Array): number {
  const { queries, judged } = sample;
  const all = distinctRows(sample, over);
  if (!queries) return all;
  // A value that most rows have is also their median.
  const common = over.map((row) => queries[row]!).sort()[over.length >> 1];
  const withIt = (rows: Int32Array) =>
    distinctRows(
      sample,
      keep(rows, (row) => queries[row] === common),
    );
  const [shared, { fewest, ofItsRows }] = [withIt(over), policy.oneQuery];
  return shared >= fewest && 2 * shared > all && shared <= ofItsRows * withIt(judged) ? all - shared + 1 : all;
}

/** Catches many moderately wrong rows that no group singles out. */
function worstTenthOfRows(sample: Sample, { typical, row }: Limits): RowAlarm | undefined {
  const limit = { ...typical, value: Math.sqrt(typical.value * row.value) };
  if (sample.summary.worst <= limit.value) return undefined;
  const value = worstTenth(sample);
  if (value <= limit.value || sample.summary.distinct < policy.fewestForTail) return undefined;
  return { check: "error", evidence: { measure: "error of the worst tenth", value, limit } };
}

function oneColumn({ columns, excess, error }: Sample, { row }: Limits): RowAlarm | undefined {
  if (!columns || excess !== error) return undefined;
  const value = largest(columns);
  const limit = { ...row, value: policy.column.rowLimits * row.value };
  if (value <= limit.value || value <= policy.column.medians * median(columns)) return undefined;
  return { check: "columns", evidence: { measure: "worst column's error", value, limit } };
}
