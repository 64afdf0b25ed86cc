import { count } from "../../harness/format.ts";
import { nonFiniteFlags } from "../kernel/measure-rows.ts";
import { median, pick, rowsWhere } from "../measure/statistics.ts";
import type { Finding, Limit, TensorResult } from "../result.ts";
import { tallies } from "./groups.ts";
import type { Limits } from "./limits.ts";
import { distinctRows, type Sample, worstTenth } from "./sample.ts";

/** The test that a tensor failed. */
export interface Alarm {
  test: "non-finite" | "error" | "gain" | "row" | "columns";
  evidence?: Finding["evidence"];
}

export interface Judged {
  result: TensorResult;
  alarm?: Alarm;
}

export function judgeTensor(sample: Sample, given: Limits): Judged {
  const { judged, error, gain, nonFinite } = sample;
  const distinct = distinctRows(sample, judged);
  // The wider limit for one row is for the worst of many.
  const limits = distinct > 1 ? given : { ...given, row: given.typical };
  const gainLimit = { value: sharedGainLimit(sample, limits), source: "what rounding explains" };
  const alarm =
    nonFiniteAlarm(sample) ??
    groupAlarm(sample, limits, gainLimit) ??
    rowAlarm(sample, limits) ??
    tailAlarm(sample, limits) ??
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
      limit: groupLimit(limits.typical, limits, distinct),
      worst:
        worst < 0
          ? null
          : { error: error[worst]!, case: sample.cases[sample.case[worst]!]!.name, position: sample.position[worst]! },
      rowLimit: limits.row.value,
      gain: 1 + median(pick(gain, judged)),
      gainLimit: groupLimit(gainLimit.value < limits.typical.value ? gainLimit : limits.typical, limits, distinct)
        .value,
    },
  };
}

/**
 * Falls from one row's limit to `shared` as more rows agree. Errors are roughly log-normal, so a group's mean is then
 * as many standard deviations below its limit as a single row is below its own, and a small group is no likelier to
 * raise a false alarm than a large one.
 */
function groupLimit(shared: Limit, { row }: Limits, distinct: number): Limit {
  const widening =
    shared.value > 0 && row.value > shared.value ? (row.value / shared.value) ** (1 / Math.sqrt(distinct || 1)) : 1;
  const source =
    widening > 1.1 ? `${shared.source}, widened for ${count(Math.round(distinct), "distinct row")}` : shared.source;
  return { value: shared.value * widening, source };
}

/** A gain shows far below the noise, since noise hardly changes a row's length. */
function sharedGainLimit({ judged, error, gain }: Sample, limits: Limits): number {
  const noise = Math.sqrt(Math.max(0, median(pick(error, judged)) ** 2 - median(pick(gain, judged)) ** 2));
  // Rounded weights are the same for every row, so a part of the noise does not average out.
  return limits.gain + noise / 4 + noise ** 2;
}

export function brokenRows({ nonFinite }: Sample): Int32Array {
  const broken = nonFiniteFlags.candidate | nonFiniteFlags.differ;
  return rowsWhere(nonFinite.length, (row) => (nonFinite[row]! & broken) === broken);
}

function nonFiniteAlarm(sample: Sample): Alarm | undefined {
  return brokenRows(sample).some((row) => !sample.inheritsNonFinite?.(row)) ? { test: "non-finite" } : undefined;
}

function groupAlarm(sample: Sample, limits: Limits, gainLimit: Limit): Alarm | undefined {
  const { judged, excess, excessGain } = sample;
  const { typical, row, fixed } = limits;
  if (fixed || judged.every((at) => excess[at]! <= typical.value && Math.abs(excessGain[at]!) <= gainLimit.value))
    return undefined;
  // Clipped, so that no one row can carry a group over its limit.
  const clip = (value: number, low: number, high: number) => Math.max(low, Math.min(value, high));
  const gainCap = Math.max(row.value / 2, 2.5 * gainLimit.value);
  const series = [
    excess.map((value) => Math.log(clip(value, typical.value / 4, row.value))),
    excessGain.map((value) => clip(value, -gainCap, gainCap)),
    sample.error,
    sample.gain,
  ];
  const worst: Partial<Record<"error" | "gain", Alarm & { strength: number }>> = {};
  for (const { distinct, means } of tallies(sample, series)) {
    const [logError = 0, clippedGain = 0, error = 0, gain = 0] = means;
    for (const [test, level, value, shared] of [
      ["error", Math.exp(logError), error, typical],
      ["gain", Math.abs(clippedGain), Math.abs(gain), gainLimit],
    ] as const) {
      if (level <= shared.value) continue;
      const limit = groupLimit(shared, limits, distinct);
      const strength = Math.log(level / limit.value) * Math.sqrt(distinct);
      if (strength > (worst[test]?.strength ?? 0))
        worst[test] = {
          test,
          strength,
          evidence: { measure: test === "gain" ? "gain error" : "error", value, limit },
        };
    }
  }
  // The error tells more of what is wrong, unless the gain shows it far more clearly.
  return (worst.gain?.strength ?? 0) > 3 * (worst.error?.strength ?? 0) ? worst.gain : worst.error;
}

/** Catches many moderately wrong rows that no group singles out. */
function tailAlarm(sample: Sample, { typical, row, fixed }: Limits): Alarm | undefined {
  const value = worstTenth(sample);
  const limit = Math.sqrt(typical.value * row.value);
  if (fixed || value <= limit || distinctRows(sample, sample.judged) < 20) return undefined;
  return {
    test: "error",
    evidence: { measure: "error of the worst tenth", value, limit: { ...typical, value: limit } },
  };
}

function rowAlarm({ judged, error, aloneExcess }: Sample, { row: limit, fixed }: Limits): Alarm | undefined {
  const measure = fixed ? error : aloneExcess;
  const worst = judged.reduce((most, row) => (measure[row]! > measure[most]! ? row : most), judged[0] ?? -1);
  return measure[worst]! > limit.value
    ? { test: "row", evidence: { measure: "worst row's error", value: error[worst]!, limit } }
    : undefined;
}

function columnAlarm(sample: Sample, { row, fixed }: Limits): Alarm | undefined {
  if (fixed || sample.excess !== sample.error) return undefined;
  const { worst: value = 0, usual = 0 } = sample.columns ?? {};
  if (value <= 2 * row.value || value <= 8 * usual) return undefined;
  return {
    test: "columns",
    evidence: { measure: "worst column's error", value, limit: { ...row, value: 2 * row.value } },
  };
}
