/** Microseconds in the unit that suits them, to at least three significant digits. */
export function duration(us: number): string {
  const size = Math.abs(us);
  if (size >= 1e7) return `${(us / 1e6).toFixed(1)} s`;
  return size >= 1000 ? `${digits(us / 1000)} ms` : `${digits(us)} µs`;
}

export function digits(value: number): string {
  const size = Math.abs(value);
  return value.toFixed(size >= 100 || Number.isInteger(value) ? 0 : size >= 10 ? 1 : 2);
}

export function share(fraction: number): string {
  return `${(fraction * 100).toFixed(1)}%`;
}

export function shorten(name: string, length = 90): string {
  const letters = [...name.slice(0, 2 * length + 2).replace(/^void /, "")];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : letters.join("");
}

/** A quotient that is 0 where there is nothing to divide by. */
export function ratio(part: number, whole: number): number {
  return whole > 0 ? part / whole : 0;
}

export function sum<Item>(items: Iterable<Item>, value: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += value(item);
  return total;
}
