import { type Change, joinMoves } from "./moves.ts";
import { lastingVariance, spreadOf } from "./noise.ts";
import { fitSegments, type Segment } from "./segments.ts";
import { withoutSpikes } from "./spikes.ts";

interface Sensitivity {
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
  const scaled = values.map((value) => Math.asinh(value / unit));
  const floor = smallest / 5;
  const tolerance = 4 * Math.max(floor, spreadOf(scaled));
  const kept = withoutSpikes(scaled, tolerance);
  if (kept.length < 4) return [];
  const steady = kept.map((at) => scaled[at]!);

  const { segments, variance } = fit(steady, floor, 11 + 2 * Math.log(family));
  return joinMoves(steady, segments, smallest, Math.sqrt(variance)).map(({ kind, before, after, ...range }) => {
    let [from, to] = [kept[range.from]!, kept[range.to]!];
    // At the edge of a step, a sound point can be taken for a spike, which would widen the range of commits.
    const isNear = (at: number, level: number, other: number) =>
      Math.abs(scaled[at]! - level) < Math.min(tolerance, Math.abs(scaled[at]! - other));
    while (kind === "step" && from + 1 < to && isNear(from + 1, before, after)) from++;
    while (kind === "step" && from + 1 < to && isNear(to - 1, after, before)) to--;
    return { kind, from, to, before: unit * Math.sinh(before), after: unit * Math.sinh(after) };
  });
}

/** `evidence` is the squared error, in units of the noise, that a slope must explain. A step has many places to hide in. */
function fit(values: number[], floor: number, evidence: number): { segments: Segment[]; variance: number } {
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
