import type { Series } from "../../nightly/drift/drift.ts";

/** Gives a value its height from 0 to 1. The scale spans at least a tenth of the level, so that mere noise looks flat. */
export function heightScale(values: Series["values"]): (value: number) => number {
  const { low, high } = rangeOf(values);
  const span = Math.max(high - low, Math.abs(high) / 10) || 1;
  return (value) => (value === Infinity ? 1 : (value - low) / span);
}

function rangeOf(values: Series["values"]): { low: number; high: number } {
  let low = Infinity;
  let high = -Infinity;
  for (let at = 0; at < values.length; at++) {
    const value = values[at] ?? Infinity;
    if (value < low) low = value;
    if (value > high && value !== Infinity) high = value;
  }
  return { low, high };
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
