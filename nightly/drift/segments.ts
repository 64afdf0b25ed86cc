/** Points `from` up to `to`, as a level or a straight line with these values at its first and last point. */
export interface Segment {
  from: number;
  to: number;
  first: number;
  last: number;
}

/** How much squared error a new segment, and a slope, must each remove. */
interface Penalties {
  segment: number;
  slope: number;
}

const shortest = 2;
const shortestSlope = 6;
/** Starts that stay in the search: so many of the newest, and as many of the best. This keeps time linear. */
const beam = 12;

/** The split of two or more values into levels and lines with the least penalised squared error. */
export function fitSegments(values: number[], penalties: Penalties): Segment[] {
  const { length } = values;
  const { meanOf, slopeOf, explainedBy } = stretchesOf(values, penalties.slope);
  // Per end: the score of the best split up to it, and where that split's last segment starts.
  const [best, startOf] = [new Float64Array(length + 1), new Int32Array(length + 1)];
  const scores = new Float64Array(length);
  let starts: number[] = [];
  for (let to = shortest; to <= length; to++) {
    if (starts.length === 3 * beam) {
      const older = starts.slice(0, -beam).sort((a, b) => scores[b]! - scores[a]!);
      starts = [...older.slice(0, beam), ...starts.slice(-beam)];
    }
    if (to === shortest || to >= 2 * shortest) starts.push(to - shortest);
    let top = -Infinity;
    for (const from of starts) {
      scores[from] = best[from]! + explainedBy(from, to);
      if (scores[from]! <= top) continue;
      top = scores[from]!;
      startOf[to] = from;
    }
    best[to] = top - penalties.segment;
  }
  const segments: Segment[] = [];
  for (let to = length; to > 0; to = startOf[to]!) {
    const from = startOf[to]!;
    const [mean, half] = [meanOf(from, to), (slopeOf(from, to) * (to - from - 1)) / 2];
    segments.unshift({ from, to, first: mean - half, last: mean + half });
  }
  return segments;
}

/** Fits any stretch in constant time, from running totals. */
function stretchesOf(values: number[], slopePenalty: number) {
  const [sums, moments] = [new Float64Array(values.length + 1), new Float64Array(values.length + 1)];
  for (let at = 0; at < values.length; at++) {
    sums[at + 1] = sums[at]! + (values[at]! - values[0]!);
    moments[at + 1] = moments[at]! + at * (values[at]! - values[0]!);
  }
  const sumOf = (from: number, to: number) => sums[to]! - sums[from]!;
  const covarianceOf = (from: number, to: number) =>
    moments[to]! - moments[from]! - ((from + to - 1) / 2) * sumOf(from, to);
  const scatterOf = (count: number) => (count * (count * count - 1)) / 12;
  const gainOf = (from: number, to: number) =>
    to - from < shortestSlope ? 0 : covarianceOf(from, to) ** 2 / scatterOf(to - from) - slopePenalty;
  return {
    meanOf: (from: number, to: number) => values[0]! + sumOf(from, to) / (to - from),
    slopeOf: (from: number, to: number) => (gainOf(from, to) > 0 ? covarianceOf(from, to) / scatterOf(to - from) : 0),
    /** The sum of all squares is the same for every split, so a split is scored by what it explains. */
    explainedBy: (from: number, to: number) => sumOf(from, to) ** 2 / (to - from) + Math.max(0, gainOf(from, to)),
  };
}
