import { lastingVariance, spreadOf } from "./noise.ts";
import { fitSegments, type Segment } from "./segments.ts";
import { withoutSpikes } from "./spikes.ts";

/** A lasting move between two points, given by index. Those of a step are neighbours, but for spikes between them. */
export interface Change {
  kind: "step" | "creep";
  from: number;
  to: number;
  before: number;
  after: number;
}

export interface Sensitivity {
  /** The smallest relative change that is worth a report. */
  smallest?: number;
  /** Values far below this are all as good as zero. */
  negligible?: number;
  /** How many series are searched together. Each then needs more evidence, so that the whole stays as quiet as one. */
  family?: number;
}

/** Finds the steps and the creep in a series of finite values. */
export function findChanges(
  values: number[],
  { smallest = 0.01, negligible = 0, family = 1 }: Sensitivity = {},
): Change[] {
  // Noise grows with a series' level. This scale is logarithmic, except near zero, where it is linear.
  const unit = Math.max(negligible, 10 * spreadOf(values), 1e-30);
  const scaled = Float64Array.from(values, (value) => Math.asinh(value / unit));
  const floor = smallest / 5;
  const kept = withoutSpikes(scaled, 4 * Math.max(floor, spreadOf(scaled)));
  if (kept.length < 4) return [];
  const steady = Float64Array.from(kept, (at) => scaled[at]!);

  const { segments, variance } = fit(steady, floor, 11 + 2 * Math.log(family));
  return joinMoves(segments, smallest, Math.sqrt(variance)).map(({ kind, from, to, before, after }) => ({
    kind,
    from: kept[from]!,
    to: kept[to]!,
    before: unit * Math.sinh(before),
    after: unit * Math.sinh(after),
  }));
}

/** `evidence` is the squared error, in units of the noise, that a slope must explain. A step has many places to hide in. */
function fit(values: Float64Array, floor: number, evidence: number): { segments: Segment[]; variance: number } {
  const { length } = values;
  const fitWith = (variance: number) => {
    // Few points tell the noise only roughly, which raises the bar as Student's t does.
    const penalty = (bar: number) => Math.max(floor ** 2 * bar, variance * length * Math.expm1(bar / length));
    return fitSegments(values, { segment: penalty(evidence + 1.5 * Math.log(length)), slope: penalty(evidence) });
  };
  // The first fit is a hopeful one. What it leaves over tells the noise better than differences do.
  let variance = spreadOf(values) ** 2 / 2;
  let segments = fitWith(variance);
  for (let round = 0; round < 3 && (segments.length > 1 || segments[0]!.first !== segments[0]!.last); round++) {
    variance = lastingVariance(values, segments);
    segments = fitWith(variance);
  }
  return { segments, variance };
}

/** Slopes, and jumps that are too small to count alone, add up to creep for as long as they keep their direction. */
function joinMoves(segments: Segment[], smallest: number, noise: number): Change[] {
  const changes: Change[] = [];
  const add = (move: Change) => {
    const open = changes.at(-1);
    const continues = open?.kind === "creep" && move.kind === "creep";
    const isJump = move.to === move.from + 1;
    const agrees = continues && Math.sign(open.after - open.before) === Math.sign(move.after - move.before);
    if (continues && (agrees || (isJump && open.to === move.from)))
      Object.assign(open, { to: move.to, after: move.after });
    else changes.push(move);
  };
  for (const [index, segment] of segments.entries()) {
    const { from, to, first, last } = segment;
    const previous = segments[index - 1];
    if (previous) {
      const areLevel = previous.first === previous.last && first === last;
      // Two lines that meet at a bend miss each other by a little.
      const doubt = areLevel ? 0 : 4 * noise * Math.sqrt(4 / (previous.to - previous.from) + 4 / (to - from));
      const isStep = Math.abs(first - previous.last) >= Math.max(smallest, Math.min(doubt, 3 * noise));
      if (isStep || areLevel)
        add({ kind: isStep ? "step" : "creep", from: from - 1, to: from, before: previous.last, after: first });
    }
    if (first !== last) add({ kind: "creep", from, to: to - 1, before: first, after: last });
  }
  return changes.filter(({ before, after }) => Math.abs(after - before) >= smallest);
}
