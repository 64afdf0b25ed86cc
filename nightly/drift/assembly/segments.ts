// Optimal partitioning, with a beam. ../segments.ts is the only caller.
import { addStart, bestScore, bestStart, clearStarts, shortestSlope } from "./beam";

declare function onSegment(from: i32, to: i32, first: f64, last: f64): void;

const shortest = 2;
let values: usize = 0;
/** Running totals of the values, less the first, and of those times their index. */
let sums: usize = 0;
let moments: usize = 0;
/** Per end, the score of the best split up to it, and where that split's last segment starts. */
let best: usize = 0;
let startOf: usize = 0;

/** Makes room for so many values, and returns where they go. */
export function reserve(length: i32): usize {
  values = heap.alloc(8 * length);
  sums = heap.alloc(8 * (length + 1));
  moments = heap.alloc(8 * (length + 1));
  best = heap.alloc(8 * (length + 1));
  startOf = heap.alloc(4 * (length + 1));
  return values;
}

function at(column: usize, index: i32): f64 {
  return load<f64>(column + 8 * index);
}

/** Reports the segments from last to first. */
export function fit(length: i32, segmentPenalty: f64, slopePenalty: f64): void {
  for (let index = 0; index < length; index++) {
    const value = at(values, index) - at(values, 0);
    store<f64>(sums + 8 * index, at(sums, index) + value, 8);
    store<f64>(moments + 8 * index, at(moments, index) + <f64>index * value, 8);
  }
  clearStarts();
  for (let to = shortest; to <= length; to++) {
    const from = to - shortest;
    if (from === 0 || from >= shortest) addStart(from, at(sums, from), at(moments, from), at(best, from));
    store<f64>(best + 8 * to, bestScore(to, at(sums, to), at(moments, to), slopePenalty) - segmentPenalty);
    store<i32>(startOf + 4 * to, bestStart);
  }
  for (let to = length; to > 0; to = load<i32>(startOf + 4 * to)) report(load<i32>(startOf + 4 * to), to, slopePenalty);
}

function report(from: i32, to: i32, slopePenalty: f64): void {
  const count = <f64>(to - from);
  const sum = at(sums, to) - at(sums, from);
  const covariance = at(moments, to) - at(moments, from) - (<f64>(from + to - 1) / 2) * sum;
  const slope = covariance / ((count * (count * count - 1)) / 12);
  const half = count >= shortestSlope && slope * covariance > slopePenalty ? (slope * (count - 1)) / 2 : 0;
  const mean = at(values, 0) + sum / count;
  onSegment(from, to, mean - half, mean + half);
}
