import { nonFiniteFlags } from "../kernel/measure-rows.ts";
import { mean, median, pick, rowsWhere } from "../measure/statistics.ts";
import type { Finding, TensorResult } from "../result.ts";
import { tallies } from "./groups.ts";
import { type Limits, rowFactor } from "./limits.ts";
import { distinctRows, type Sample } from "./sample.ts";

/** The test that a tensor failed. */
export interface Alarm {
  test: "non-finite" | "error" | "gain" | "row" | "columns";
  evidence?: Finding["evidence"];
}

export interface Judged {
  result: TensorResult;
  alarm?: Alarm;
}

export function judgeTensor(sample: Sample, limits: Limits): Judged {
  const { judged, error, gain, nonFinite } = sample;
  const distinct = distinctRows(sample, judged);
  const gainLimit = gainLimiter(sample, limits);
  const alarm =
    nonFiniteAlarm(sample) ??
    (limits.fixed ? undefined : groupAlarm(sample, limits, gainLimit)) ??
    rowAlarm(sample, limits) ??
    columnAlarm(sample, limits);
  const worst = judged.reduce((most, row) => (error[row]! > error[most]! ? row : most), judged[0] ?? -1);
  return {
    alarm,
    result: {
      status: alarm ? "fail" : "pass",
      rows: error.length,
      distinctRows: distinct,
      setAside: error.length - judged.length - nonFinite.reduce((sum, flags) => sum + Math.sign(flags), 0),
      error: median(pick(error, judged)),
      limit: limits.typical,
      worst:
        worst < 0
          ? null
          : { error: error[worst]!, case: sample.cases[sample.case[worst]!]!.name, position: sample.position[worst]! },
      rowLimit: limits.row.value,
      gain: 1 + median(pick(gain, judged)),
      gainLimit: Math.min(gainLimit(distinct), limits.typical.value * groupFactor(distinct)),
    },
  };
}

/** Falls from a single row's factor towards 1, as more rows agree. */
function groupFactor(distinct: number): number {
  return 1 + (rowFactor - 1) / Math.sqrt(distinct || 1);
}

/**
 * A gain shows far below the noise, since noise hardly changes a row's length. The multiple of its scatter is high
 * enough for the million groups of a large run together, so that no block is one more chance of a false alarm.
 */
function gainLimiter({ judged, error, gain }: Sample, limits: Limits): (distinct: number) => number {
  const gains = pick(gain, judged);
  const middle = median(gains);
  const scatter = 1.48 * median(gains.map((value) => Math.abs(value - middle)));
  const noise = Math.sqrt(Math.max(0, median(pick(error, judged)) ** 2 - middle ** 2));
  // Rounded weights are the same for every row, so a part of the noise does not average out.
  return (distinct) =>
    limits.gain * groupFactor(distinct) + 0.1 * noise + noise ** 2 + (6 * scatter) / Math.sqrt(distinct || 1);
}

export function brokenRows({ nonFinite }: Sample): Int32Array {
  const broken = nonFiniteFlags.candidate | nonFiniteFlags.differ;
  return rowsWhere(nonFinite.length, (row) => (nonFinite[row]! & broken) === broken);
}

function nonFiniteAlarm(sample: Sample): Alarm | undefined {
  return brokenRows(sample).some((row) => !sample.inheritsNonFinite?.(row)) ? { test: "non-finite" } : undefined;
}

function groupAlarm(
  sample: Sample,
  { typical, row }: Limits,
  gainLimit: (distinct: number) => number,
): Alarm | undefined {
  const { judged, excess, excessGain } = sample;
  const leastGain = gainLimit(Infinity);
  if (judged.every((at) => excess[at]! <= typical.value && Math.abs(excessGain[at]!) <= leastGain)) return undefined;
  // Clipped, so that no one row can carry a group over its limit.
  const [errorCap, gainCap] = [rowFactor * typical.value, gainLimit(1)];
  const series = [
    excess.map((value) => Math.min(value, errorCap)),
    excessGain.map((value) => Math.max(-gainCap, Math.min(value, gainCap))),
    sample.error,
    sample.gain,
  ];
  // A block with a long tail of healthy errors has small groups in that tail.
  const tail = row.value - errorCap;
  let worst: (Alarm & { ratio: number }) | undefined;
  const consider = (
    test: Alarm["test"],
    clipped: number,
    value: number,
    limit: number,
    source: string,
    distinct: number,
  ) => {
    const ratio = (clipped / limit - 1) * Math.sqrt(distinct) * (test === "error" ? 1000 : 1);
    if (ratio > (worst?.ratio ?? 0))
      worst = {
        test,
        ratio,
        evidence: { measure: test === "gain" ? "gain error" : "error", value, limit: { value: limit, source } },
      };
  };
  for (const { distinct, means } of tallies(sample, series)) {
    consider(
      "error",
      means[0]!,
      means[2]!,
      typical.value * groupFactor(distinct) + tail / distinct,
      typical.source,
      distinct,
    );
    consider(
      "gain",
      Math.abs(means[1]!),
      Math.abs(means[3]!),
      gainLimit(distinct),
      "what rounding and this block's scatter explain",
      distinct,
    );
  }
  return worst;
}

function rowAlarm({ judged, error, aloneExcess }: Sample, { row: limit, fixed }: Limits): Alarm | undefined {
  const measure = fixed ? error : aloneExcess;
  const worst = judged.reduce((most, row) => (measure[row]! > measure[most]! ? row : most), judged[0] ?? -1);
  return measure[worst]! > limit.value
    ? { test: "row", evidence: { measure: "worst row's error", value: error[worst]!, limit } }
    : undefined;
}

/** Each column's error, relative to its own size or a typical column's if that is larger. */
export function columnErrors({ columns }: Sample): Float64Array {
  if (!columns) return new Float64Array();
  const typical = mean(columns.golden);
  return columns.difference.map(
    (squares, column) => Math.sqrt(squares / Math.max(columns.golden[column]!, typical)) || 0,
  );
}

function columnAlarm(sample: Sample, { row, fixed }: Limits): Alarm | undefined {
  if (fixed || sample.excess !== sample.error) return undefined;
  const errors = columnErrors(sample);
  const value = errors.reduce((most, error) => Math.max(most, error), 0);
  if (value <= 2 * row.value || value <= 8 * median(errors)) return undefined;
  return {
    test: "columns",
    evidence: { measure: "worst column's error", value, limit: { ...row, value: 2 * row.value } },
  };
}
