import type { Series } from "../../nightly/drift/drift.ts";

export function finiteRange(values: (number | null | undefined)[]): { low: number; high: number } {
  const finite = values.filter((value): value is number => Number.isFinite(value));
  return {
    low: finite.reduce((a, b) => Math.min(a, b), Infinity),
    high: finite.reduce((a, b) => Math.max(a, b), -Infinity),
  };
}

/** Gives a value its height from 0 to 1. The scale spans at least a tenth of the level, so that mere noise looks flat. */
export function heightScale(values: Series["values"]): (value: number) => number {
  const { low, high } = finiteRange(values);
  const span = Math.max(high - low, Math.abs(high) / 10) || 1;
  return (value) => (value === Infinity ? 1 : (value - low) / span);
}

/** The series in at most 32 characters, each the median of its stretch. The last is the newest point alone. */
export function sparkline(series: Series): string {
  const length = series.values.length - 1;
  const width = Math.min(31, length);
  const values = Array.from({ length: width }, (_, cell) => {
    const stretch = series.values
      .slice(Math.floor((cell * length) / width), Math.floor(((cell + 1) * length) / width))
      .filter((value) => value !== null)
      .sort((a, b) => a - b);
    return stretch[stretch.length >> 1] ?? null;
  });
  values.push(series.values[length] ?? null);
  const heightOf = heightScale(values);
  return values.map((value) => (value === null ? "·" : "▁▂▃▄▅▆▇█"[Math.round(7 * heightOf(value))])).join("");
}
