import type { Limit } from "../result.ts";
import type { RowAlarm } from "./alarm.ts";
import { outlyingGroups, type Signal } from "./groups.ts";
import type { Limits } from "./limits.ts";
import { rows as policy } from "./policy.ts";
import { furthest, type Sample } from "./sample.ts";

/**
 * Falls from one row's limit to `shared` as more rows agree. Errors are roughly log-normal, so a group's mean is then
 * as many standard deviations below its limit as a single row is below its own, and a small group is no likelier to
 * raise a false alarm than a large one.
 */
export function groupLimit(shared: Limit, { row }: Limits, distinct: number): Limit {
  const widening =
    shared.value > 0 && row.value > shared.value ? (row.value / shared.value) ** (1 / Math.sqrt(distinct || 1)) : 1;
  const source = widening > 1.1 ? `${shared.source}, raised for a small sample` : shared.source;
  return { value: shared.value * widening, source };
}

/** Finds an error or a gain that a group of rows shares. Both are clipped, so that no one row can carry its group. */
export function groupAlarm(sample: Sample, limits: Limits): RowAlarm | undefined {
  const { excess, excessGain } = sample;
  const { typical, row, sharedGain: gainLimit } = limits;
  const strongest = (shared: Limit, signal: Signal, levelOf: (mean: number) => number) => {
    let found = { strength: 0, value: 0, limit: shared, inOnePage: false };
    for (const { distinct, mean, shownMean, inOnePage } of outlyingGroups(sample, signal)) {
      const limit = groupLimit(shared, limits, distinct);
      const strength = Math.log(levelOf(mean) / limit.value) * Math.sqrt(distinct);
      if (strength > found.strength) found = { strength, value: Math.abs(shownMean), limit, inOnePage };
    }
    return found.strength > 0 ? found : undefined;
  };
  const errorSignal = () => {
    const least = typical.value * policy.clip.error;
    const values = excess.map((error) => Math.log(Math.max(least, Math.min(error, row.value))));
    return { values, low: -Infinity, high: Math.log(typical.value), shown: sample.error };
  };
  const gainSignal = () => {
    const cap = Math.max(row.value / 2, policy.clip.gain * gainLimit.value);
    const values = excessGain.map((gain) => Math.max(-cap, Math.min(gain, cap)));
    return { values, low: -gainLimit.value, high: gainLimit.value, shown: sample.gain };
  };
  const error = furthest(sample, excess) > typical.value ? strongest(typical, errorSignal(), Math.exp) : undefined;
  const gain =
    furthest(sample, excessGain) > gainLimit.value ? strongest(gainLimit, gainSignal(), Math.abs) : undefined;
  // The error tells more of what is wrong, unless the gain shows it far more clearly.
  const byGain = gain && gain.strength > policy.gain.clearer * (error?.strength ?? 0);
  const found = byGain ? gain : error;
  if (!found) return undefined;
  const evidence = { measure: byGain ? "gain error" : "error", value: found.value, limit: found.limit };
  return { check: byGain ? "gain" : "error", evidence, inOnePage: found.inOnePage };
}
