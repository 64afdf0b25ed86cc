/** The indices of the points that are not spikes. A spike is one or two points that the series comes back from. */
export function withoutSpikes(values: number[], tolerance: number): number[] {
  const kept = amongTheirLike(values, tolerance, 2);
  // Where spikes are common, three or more fall together by chance.
  const rate = 1 - kept.length / values.length;
  const reach = [2, 3, 4].find((points) => values.length * (2.5 * rate) ** (points + 1) < 0.02) ?? 5;
  return reach === 2 ? kept : amongTheirLike(values, tolerance, Math.min(reach, Math.max(2, values.length >> 3)));
}

/** The points within `tolerance` of the median of those that lie up to `longest` places away. */
function amongTheirLike(values: number[], tolerance: number, longest: number): number[] {
  const last = values.length - 1;
  const kept: number[] = [];
  for (let at = 0; at <= last; at++) {
    // At either end the window holds three points, so one that agrees is enough.
    const reach = Math.max(1, Math.min(longest, at, last - at));
    const from = Math.max(0, Math.min(at - reach, last - 2));
    let above = 0;
    let below = 0;
    for (let other = from; other <= Math.min(last, from + 2 * reach); other++) {
      if (values[other]! > values[at]! + tolerance) above++;
      if (values[other]! < values[at]! - tolerance) below++;
    }
    if (Math.max(above, below) <= reach) kept.push(at);
  }
  return kept;
}
