/** Points `from` up to `to`, as a level or a straight line with these values at its first and last point. */
export interface Segment {
  from: number;
  to: number;
  first: number;
  last: number;
}

/** How much squared error a new segment, and a slope, must each remove. */
export interface Penalties {
  segment: number;
  slope: number;
}

const shortest = 2;
const shortestSlope = 6;
/** Starts that stay in the search: so many of the newest, and as many of the best. This keeps time linear. */
const beam = 12;

/** The split into levels and lines with the least penalised squared error (optimal partitioning, with a beam). */
export function fitSegments(values: Float64Array, penalties: Penalties): Segment[] {
  const { length } = values;
  const sums = new Float64Array(length + 1);
  const moments = new Float64Array(length + 1);
  for (let at = 0; at < length; at++) {
    const value = values[at]! - values[0]!;
    sums[at + 1] = sums[at]! + value;
    moments[at + 1] = moments[at]! + at * value;
  }
  const scatter = (count: number) => (count * (count * count - 1)) / 12;
  const slopeOf = (from: number, to: number) => {
    if (to - from < shortestSlope) return 0;
    const covariance = moments[to]! - moments[from]! - ((from + to - 1) / 2) * (sums[to]! - sums[from]!);
    const slope = covariance / scatter(to - from);
    return slope * covariance > penalties.slope ? slope : 0;
  };
  // The sum of all squares is the same for every split, so a split is scored by what it explains.
  const best = new Float64Array(length + 1);
  const score = (from: number, to: number) => {
    const [sum, slope] = [sums[to]! - sums[from]!, slopeOf(from, to)];
    return best[from]! + (sum * sum) / (to - from) + (slope && slope * slope * scatter(to - from) - penalties.slope);
  };

  const startOf = new Int32Array(length + 1);
  let starts = [0];
  for (let to = shortest; to <= length; to++) {
    if (to >= 2 * shortest) starts.push(to - shortest);
    let top = -Infinity;
    for (const from of starts) {
      const value = score(from, to);
      if (value <= top) continue;
      top = value;
      startOf[to] = from;
    }
    best[to] = top - penalties.segment;
    if (starts.length < 3 * beam) continue;
    const older = starts.slice(0, -beam).map((from) => ({ from, value: score(from, to) }));
    starts = [
      ...older
        .sort((a, b) => b.value - a.value)
        .slice(0, beam)
        .map(({ from }) => from),
      ...starts.slice(-beam),
    ];
  }

  const segments: Segment[] = [];
  for (let to = length; to > 0; to = startOf[to]!) {
    const from = startOf[to]!;
    const mean = values[0]! + (sums[to]! - sums[from]!) / (to - from);
    const half = (slopeOf(from, to) * (to - from - 1)) / 2;
    segments.push({ from, to, first: mean - half, last: mean + half });
  }
  return segments.reverse();
}
