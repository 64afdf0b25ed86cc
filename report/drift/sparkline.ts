import type { Series } from "../../nightly/drift/drift.ts";

/** Each value's height from 0 to 1. The scale spans at least a tenth of the level, so that mere noise looks flat. */
export function heights({ values }: Series): (number | null)[] {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values)
    if (value !== null && value !== Infinity) {
      low = Math.min(low, value);
      high = Math.max(high, value);
    }
  const span = Math.max(high - low, Math.abs(high) / 10) || 1;
  return values.map((value) => (value === null ? null : value === Infinity ? 1 : (value - low) / span));
}

/** The series in at most 32 characters, each the median of its stretch. */
export function sparkline(series: Series): string {
  const { length } = series.values;
  const width = Math.min(32, length);
  const values = Array.from({ length: width }, (_, cell) => {
    const stretch = series.values
      .slice(Math.floor((cell * length) / width), Math.floor(((cell + 1) * length) / width))
      .filter((value) => value !== null)
      .sort((a, b) => a - b);
    return stretch[stretch.length >> 1] ?? null;
  });
  return heights({ ...series, values })
    .map((height) => (height === null ? "·" : "▁▂▃▄▅▆▇█"[Math.round(7 * height)]))
    .join("");
}
