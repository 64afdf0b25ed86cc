import { GoldensError } from "../../harness/errors.ts";
import type { Rows } from "../run/run.ts";
import { sliceRows, type Tensor } from "../tensor/tensor.ts";

/** The keys of a stored tensor's rows, as flat triples of case, first position and count. */
export function toSpans(parts: readonly Rows[]): Int32Array {
  const spans: number[] = [];
  for (const { case: caseIndex, positions } of parts)
    positions.forEach((position, row) => {
      if (row > 0 && positions[row - 1] === position - 1) spans[spans.length - 1]! += 1;
      else spans.push(caseIndex, position, 1);
    });
  return Int32Array.from(spans);
}

/** Cuts a stored tensor into its cases. */
export function fromSpans(spans: Int32Array, tensor: Tensor, source: string): Rows[] {
  let rows = 0;
  for (let at = 0; at < spans.length; at += 3)
    rows += spans[at]! >= 0 && spans[at + 1]! >= 0 && spans[at + 2]! >= 0 ? spans[at + 2]! : Number.NaN;
  if (rows !== tensor.shape[0])
    throw new GoldensError(`${source} does not match its row keys. Run \`goldens verify\` on the run.`);
  const positions = new Int32Array(rows);
  const parts: Rows[] = [];
  for (let at = 0, row = 0, from = 0; at < spans.length; at += 3) {
    countUp(positions, row, spans[at + 1]!, spans[at + 2]!);
    row += spans[at + 2]!;
    if (spans[at + 3] === spans[at]) continue;
    parts.push({ case: spans[at]!, positions: positions.subarray(from, row), tensor: sliceRows(tensor, from, row) });
    from = row;
  }
  return parts;
}

let counted = new Int32Array();

/** Every block has the same long spans from position 0, and copying one is many times quicker than counting it again. */
function countUp(positions: Int32Array, row: number, first: number, count: number): void {
  if (first > 0) for (let step = 0; step < count; step++) positions[row + step] = first + step;
  else {
    if (counted.length < count) counted = new Int32Array(count).map((_, position) => position);
    positions.set(counted.subarray(0, count), row);
  }
}
