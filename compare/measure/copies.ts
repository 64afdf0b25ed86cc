import { blockName } from "../../goldens/run/block-id.ts";
import type { Block } from "../../goldens/run/run.ts";
import type { Copies } from "../../goldens/run-folder/manifest.ts";
import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { readValues } from "../../goldens/tensor/values.ts";
import { GoldensError } from "../../harness/errors.ts";
import { groups, copies as policy } from "../judge/policy.ts";
import { deviation, mean, median } from "./statistics.ts";

/** How some rows differ in all copies. The first three are squares of errors, so that they add up. */
export interface Split {
  /** The mean product of two copies' differences. Independent noise adds nothing to it, and may make it negative. */
  repeating: number;
  /** Its standard error. */
  scatter: number;
  noise: number;
  rows: number;
  /** Set where most rows are past the top-k. An fp8 indexer swaps their picks, so their noise has no limit. */
  choosing?: boolean;
}

/** Decode steps often have kernels of their own, and read a cache that prefill does not. */
export const phases = ["prefill", "decode"] as const;
export type Phase = (typeof phases)[number];

/** Nothing, unless both blocks hold copies from the same banks. */
export async function measureCopies(golden: Block, candidate: Block, plan?: Copies) {
  if (!plan || !golden.copies || !candidate.copies || golden.facts?.bank !== candidate.facts?.bank) return undefined;
  const { count, promptLength } = plan;
  const [rows, width] = [plan.tokens.length - 1, rowWidth(golden.copies)];
  if ([golden.copies, candidate.copies].some(({ shape }) => shape.join() !== [count * rows, width].join()))
    throw new GoldensError(`the copies of ${blockName(golden)} do not have the shape that the manifest gives`);
  const [ours, theirs] = await Promise.all([readValues(golden.copies), readValues(candidate.copies)]);
  const all = toDifferences(ours, theirs, width);
  const gains = all.errors.map((_, row) => theirs[row * width]! / ours[row * width]! - 1);
  const picks = golden.rows.selection?.[0];
  const topK = picks ? rowWidth(picks.tensor) : Infinity;
  const splitOf = (from: number, to: number): Split | undefined =>
    to > from ? { ...split(all, count, from, to), choosing: from + to > 2 * topK } : undefined;
  return {
    phases: { prefill: splitOf(0, promptLength), decode: splitOf(promptLength, rows) },
    /** How far the dither moves the golden's own output: the more, the more the block magnifies any rounding. */
    response: responseOf(ours, rows, width),
    /** The standard deviation, from copy to copy, of the gain that a page of rows shares. A fault's gain adds nothing. */
    gainScatter: gainScatterOf(gains, count),
    /** The gain of the median row, over all its copies, and its standard error. */
    gain: usualGain(gains, count, golden.facts?.bankRows),
    /** The rows, of all copies, that are not finite in the candidate alone. */
    broken: all.broken,
  };
}

/** A sketch is a row's size, then its projections. Turns `theirs` into differences whose squares add up to a row's error. */
function toDifferences(ours: Float64Array, theirs: Float64Array, width: number) {
  const errors = new Float64Array(ours.length / width);
  let broken = 0;
  for (let row = 0; row < errors.length; row++) {
    const [start, end] = [row * width + 1, (row + 1) * width];
    const unit = 1 / (ours[start - 1]! * Math.sqrt(width - 1));
    let sum = 0;
    for (let at = start; at < end; at++) {
      theirs[at] = (theirs[at]! - ours[at]!) * unit;
      sum += theirs[at]! ** 2;
    }
    if (Number.isFinite(sum)) errors[row] = Math.sqrt(sum);
    else {
      broken += Number(unit > 0 && unit < Infinity);
      theirs.fill(0, start, end);
    }
  }
  return { differences: theirs, errors, width, broken };
}

function split(
  { differences, errors, width }: ReturnType<typeof toDifferences>,
  count: number,
  from: number,
  to: number,
) {
  const rows = errors.length / count;
  const most = policy.clip * median(errors.filter((_, row) => row % rows >= from && row % rows < to));
  // Per copy, its products with all other copies.
  const withOthers = new Float64Array(count);
  const [total, weights] = [new Float64Array(width), new Float64Array(count)];
  let squares = 0;
  for (let position = from; position < to; position++) {
    total.fill(0);
    for (let copy = 0; copy < count; copy++) {
      const row = copy * rows + position;
      const weight = errors[row]! > most ? most / errors[row]! : 1;
      weights[copy] = weight;
      for (let at = 1; at < width; at++) total[at]! += weight * differences[row * width + at]!;
    }
    for (let copy = 0; copy < count; copy++) {
      const row = copy * rows + position;
      let product = 0;
      for (let at = 1; at < width; at++) product += total[at]! * differences[row * width + at]!;
      const square = (weights[copy]! * errors[row]!) ** 2;
      withOthers[copy]! += (weights[copy]! * product - square) / (to - from);
      squares += square / (to - from) / count;
    }
  }
  const sum = mean(withOthers) * count;
  const repeating = sum / (count * (count - 1));
  const leftOut = withOthers.map((own) => (sum - 2 * own) / ((count - 1) * (count - 2)));
  const scatter = Math.sqrt((count - 1) * mean(leftOut.map((own) => (own - repeating) ** 2)));
  return { repeating, scatter, noise: Math.max(0, squares - Math.max(0, repeating)), rows: to - from };
}

/** From each row to the same row of the next copy. */
function responseOf(ours: Float64Array, rows: number, width: number): number {
  const apart = new Float64Array(ours.length / width - rows);
  for (let row = 0; row < apart.length; row++) {
    let sum = 0;
    for (let at = row * width + 1; at < (row + 1) * width; at++) sum += (ours[at]! - ours[at + rows * width]!) ** 2;
    apart[row] = Math.sqrt(sum / (2 * (width - 1))) / ours[row * width]!;
  }
  return median(apart);
}

/** Rows that read the same keys share their rounding, so a gain does not average out among them. */
function gainScatterOf(gains: Float64Array, count: number): number {
  const [rows, page] = [gains.length / count, 2 ** groups.pageBits];
  const variances = [];
  for (let end = rows; end > 0; end -= page) {
    const ofCopy = (copy: number) => gains.subarray(copy * rows + Math.max(0, end - page), copy * rows + end);
    const shared = new Float64Array(count).map((_, copy) => median(ofCopy(copy)));
    const usual = mean(shared);
    variances.push((mean(shared.map((own) => (own - usual) ** 2)) * count) / (count - 1));
  }
  return Math.sqrt(mean(variances));
}

/** Only so many rows have `distinct` inputs. A median scatters a quarter more than a mean. */
function usualGain(gains: Float64Array, count: number, distinct = Infinity) {
  const rows = gains.length / count;
  const ofRows = new Float64Array(rows);
  for (let at = 0; at < gains.length; at++) ofRows[at % rows]! += gains[at]! / count;
  const finite = ofRows.filter(Number.isFinite);
  return { value: median(finite), scatter: (1.25 * deviation(finite)) / Math.sqrt(Math.min(finite.length, distinct)) };
}
