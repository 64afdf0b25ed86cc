import type { HistoryEntry } from "../ledger/history-entry.ts";
import type { Series } from "./drift.ts";

/** Each error and each benchmark over time. Errors against any golden but `golden` are left out. */
export function toSeries(results: HistoryEntry[], golden: string): Series[] {
  const found = { error: new Map<string, Series>(), benchmark: new Map<string, Series>() };
  const seriesOf = (kind: Series["kind"], name: string, unit: string, better: Series["better"]) => {
    const series: Series = found[kind].get(name) ?? {
      name,
      kind,
      unit,
      better,
      values: Array(results.length).fill(null),
    };
    found[kind].set(name, series);
    return series;
  };
  const byNames = new Map<string[], Series[]>();
  for (const [at, result] of results.entries()) {
    const { names, values, limits } = result.errors;
    if (result.golden === golden) {
      const own = byNames.get(names) ?? names.map((name) => seriesOf("error", name, "", "lower"));
      byNames.set(names, own);
      for (let index = 0; index < own.length; index++) {
        own[index]!.values[at] = values[index]!;
        own[index]!.limit = Number.isNaN(limits[index]) ? undefined : limits[index];
      }
    }
    for (const { name, value, unit, better } of result.metrics)
      seriesOf("benchmark", name, unit, better).values[at] = value;
  }
  return [...found.error.values(), ...found.benchmark.values()];
}
