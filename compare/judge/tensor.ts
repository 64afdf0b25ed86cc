import { nonFiniteFlags } from "../kernel/measure-rows.ts";
import { countFlagged, keep, quantileAt, rowsWhere, worstRow } from "../measure/statistics.ts";
import type { Finding, TensorResult } from "../result.ts";
import { groupAlarm, groupLimit } from "./group-alarm.ts";
import type { Limits } from "./limits.ts";
import { rows as policy } from "./policy.ts";
import { distinctRows, furthest, type Sample, worstTenth } from "./sample.ts";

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
  const { judged, error, gain, nonFinite, padding = 0 } = sample;
  const distinct = distinctRows(sample, judged);
  // The wider limit for one row is for the worst of many.
  const limits = distinct > 1 ? given : { ...given, row: given.typical };
  const usual = { error: quantileAt(error, judged, 0.5), gain: quantileAt(gain, judged, 0.5) };
  const nonFiniteRows = judged.length < error.length ? countFlagged(nonFinite, 0xff) : 0;
  const gainLimit = { value: sharedGainLimit(usual, limits, sample.gainNoise), source: "what rounding explains" };
  const alarm =
    (nonFiniteRows > 0 ? nonFiniteAlarm(sample) : undefined) ??
    groupAlarm(sample, limits, gainLimit) ??
    rowAlarm(sample, limits) ??
    tailAlarm(sample, limits) ??
    columnAlarm(sample, limits);
  const worst = worstRow(error, judged);
  return {
    alarm,
    result: {
      status: alarm ? "fail" : "pass",
      rows: error.length,
      distinctRows: distinct,
      setAside: error.length - judged.length - nonFiniteRows - padding,
      error: usual.error,
      limit: groupLimit(limits.typical, limits, distinct),
      worst:
        worst < 0
          ? null
          : { error: error[worst]!, case: sample.cases[sample.case[worst]!]!.name, position: sample.position[worst]! },
      rowLimit: limits.row.value,
      gain: 1 + usual.gain,
      gainLimit: groupLimit(gainLimit.value < limits.typical.value ? gainLimit : limits.typical, limits, distinct)
        .value,
    },
  };
}

/** The part of an error that a gain does not account for. */
export function apartFromGain(error: number, gain: number): number {
  return Math.sqrt(Math.max(0, error ** 2 - gain ** 2));
}

/** A gain shows far below the noise, since noise hardly changes a row's length. */
function sharedGainLimit({ error, gain }: Record<"error" | "gain", number>, limits: Limits, gainNoise = 0): number {
  const noise = apartFromGain(error, gain);
  return (
    limits.gain +
    Math.max(limits.gainByChance ?? 0, noise * policy.noiseInGain, Math.min(gainNoise, policy.gainScatter * noise)) +
    noise ** 2
  );
}

export function brokenRows({ nonFinite }: Pick<Sample, "nonFinite">): Int32Array {
  const broken = nonFiniteFlags.candidate | nonFiniteFlags.differ;
  return rowsWhere(nonFinite.length, (row) => (nonFinite[row]! & broken) === broken);
}

function nonFiniteAlarm(sample: Sample): Alarm | undefined {
  return brokenRows(sample).some((row) => !sample.inheritsNonFinite?.(row)) ? { test: "non-finite" } : undefined;
}

/** Catches many moderately wrong rows that no group singles out. */
function tailAlarm(sample: Sample, { typical, row, fixed }: Limits): Alarm | undefined {
  const limit = Math.sqrt(typical.value * row.value);
  if (fixed || furthest(sample, sample.aloneExcess) <= limit) return undefined;
  const value = worstTenth(sample);
  if (value <= limit || distinctRows(sample, sample.judged) < policy.fewestForTail) return undefined;
  return {
    test: "error",
    evidence: { measure: "error of the worst tenth", value, limit: { ...typical, value: limit } },
  };
}

function rowAlarm(sample: Sample, { row: limit, rareRow, fixed }: Limits): Alarm | undefined {
  const { judged, error, gain, aloneExcess } = sample;
  const measure = fixed ? error : aloneExcess;
  const worst = worstRow(measure, judged);
  if (!(measure[worst]! > limit.value)) return undefined;
  // Among few rows none is rare, and a row that is only scaled was not turned by a softmax.
  const over = measure[worst]! <= rareRow ? keep(judged, (row) => measure[row]! > limit.value) : undefined;
  const rows = distinctRows(sample, judged);
  const { rare, onlyScaled } = policy;
  const areRare =
    over && distinctRows(sample, over) <= Math.max(Math.min(rare.rows, rows * rare.amongFew), rows * rare.amongMany);
  if (areRare && over.every((row) => Math.abs(gain[row]!) < onlyScaled * error[row]!)) return undefined;
  return { test: "row", evidence: { measure: "worst row's error", value: error[worst]!, limit } };
}

function columnAlarm(sample: Sample, { row, fixed }: Limits): Alarm | undefined {
  if (fixed || sample.excess !== sample.error) return undefined;
  const { worst: value = 0, usual = 0 } = sample.columns ?? {};
  const limit = { ...row, value: policy.column.rowLimits * row.value };
  if (value <= limit.value || value <= policy.column.medians * usual) return undefined;
  return {
    test: "columns",
    evidence: { measure: "worst column's error", value, limit },
  };
}
