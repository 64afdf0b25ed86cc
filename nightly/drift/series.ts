import type { NightlyResult } from "../ledger/result.ts";
import type { Series } from "./drift.ts";

/** Each error and each benchmark over time. Errors against any golden but `golden` are left out. */
export function toSeries(results: NightlyResult[], golden: string): Series[] {
  const found = { error: new Map<string, Series>(), benchmark: new Map<string, Series>() };
  const seriesOf = (kind: Series["kind"], name: string, unit: string, better: Series["better"]) => {
    if (!found[kind].has(name)) found[kind].set(name, { name, kind, unit, better, values: results.map(() => null) });
    return found[kind].get(name)!;
  };
  for (const [at, result] of results.entries()) {
    for (const { name, error, limit } of result.golden === golden ? result.errors : []) {
      const series = seriesOf("error", name, "", "lower");
      series.values[at] = error ?? Infinity;
      series.limit = limit ?? undefined;
    }
    for (const { name, value, unit, better } of result.metrics)
      seriesOf("benchmark", name, unit, better).values[at] = value;
  }
  return [...found.error.values(), ...found.benchmark.values()];
}

export function measuredPoints(values: Series["values"]): number[] {
  return values.map((_, at) => at).filter((at) => values[at] !== null);
}
