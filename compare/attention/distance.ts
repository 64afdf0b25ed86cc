import { leastLength } from "../judge/policy.ts";

export type Values = Float32Array | Float64Array;

/** Stands for NaN and infinity, which JSON cannot hold. */
export const hopeless = 1000;

export function length(values: Values): number {
  let sum = 0;
  for (let at = 0; at < values.length; at++) sum += values[at]! * values[at]!;
  return Math.sqrt(sum);
}

/** The length of the difference, over the length of `truth` or over `floor` if that is more. */
export function distance(truth: Values, other: Values, floor = 0, from = 0, to = truth.length): number {
  let apart = 0;
  let squares = 0;
  for (let at = from; at < to; at++) {
    const value = truth[at]!;
    apart += (other[at]! - value) * (other[at]! - value);
    squares += value * value;
  }
  const error = apart === 0 ? 0 : Math.sqrt(apart) / Math.max(Math.sqrt(squares), floor);
  return Number.isFinite(error) ? error : hopeless;
}

export function split<Kind extends Values>(values: Kind, parts: number): Kind[] {
  const size = values.length / parts;
  return Array.from({ length: parts }, (_, at) => values.subarray(at * size, (at + 1) * size) as Kind);
}

/** A head with almost no output is held against a share of the row's usual size. */
export function headDistances(truth: Values, other: Values, heads: number, floors?: number[]): number[] {
  const [usual, theirs] = [(leastLength * length(truth)) / Math.sqrt(heads), split(other, heads)];
  return split(truth, heads).map((own, head) => distance(own, theirs[head]!, Math.max(usual, floors?.[head] ?? 0)));
}
