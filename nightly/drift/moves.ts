import type { Segment } from "./segments.ts";

/** A lasting move between two points, given by index. Those of a step are neighbours, but for spikes between them. */
export interface Change {
  kind: "step" | "creep";
  from: number;
  to: number;
  before: number;
  after: number;
}

/** Slopes, and jumps that are too small to count alone, add up to creep for as long as they keep their direction. */
export function joinMoves(values: number[], segments: Segment[], smallest: number, noise: number): Change[] {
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
      // Lines that are fitted to a bend miss each other. Beside a slope, the nearest points must show the jump too.
      const isStep =
        Math.abs(first - previous.last) >= smallest && (areLevel || showsJump(values, previous, segment, noise));
      if (isStep || areLevel)
        add({ kind: isStep ? "step" : "creep", from: from - 1, to: from, before: previous.last, after: first });
    }
    if (first !== last) add({ kind: "creep", from, to: to - 1, before: first, after: last });
  }
  return changes.filter(({ before, after }) => Math.abs(after - before) >= smallest);
}

function showsJump(values: number[], left: Segment, right: Segment, noise: number): boolean {
  const reach = Math.min(8, left.to - left.from, right.to - right.from);
  const slope = ({ from, to, first, last }: Segment) => (last - first) / (to - from - 1);
  let jump = (-reach * (slope(left) + slope(right))) / 2;
  for (let at = 0; at < reach; at++) jump += (values[right.from + at]! - values[left.to - 1 - at]!) / reach;
  return Math.abs(jump) > 4 * noise * Math.sqrt(2 / reach);
}
