import { readValueRange } from "../../tensor/convert.ts";
import { rowWidth, sliceRows, type Tensor } from "../../tensor/tensor.ts";
import { readInts } from "../../tensor/values.ts";

/** One key's rows in each call that has it. */
export type Column = Tensor[];

/**
 * Of the keys with one integer a row, the one that counts up from the lowest start. Token ids do not count up, and
 * cache slots and sequence lengths start higher.
 */
export async function findPositions(candidates: [string, Column][]): Promise<string | undefined> {
  const counting: { key: string; lowest: number; share: number }[] = [];
  for (const [key, column] of candidates) {
    let [steps, rises, lowest] = [0, 0, Number.POSITIVE_INFINITY];
    let before: Int32Array = new Int32Array();
    for (const tensor of column.slice(0, 16)) {
      const values = await readInts(tensor);
      values.forEach((value, row) => {
        const previous = row > 0 ? values[row - 1] : before.at(-1);
        if (value >= 0) lowest = Math.min(lowest, value);
        if (previous === undefined || value <= 0) return;
        steps++;
        if (value > previous || value - 1 === before[row]) rises++;
      });
      before = values;
    }
    const share = steps > 0 ? rises / steps : Number(column.length === 1 && before.length === 1);
    if (share >= 0.75) counting.push({ key, lowest, share });
  }
  return counting.sort((a, b) => a.lowest - b.lowest || b.share - a.share)[0]?.key;
}

const [sampledRows, sampledColumns] = [32, 16_384];

/** The standard deviation of the logarithm of the rows' lengths. */
async function lengthSpread(column: Column): Promise<number> {
  const logs: number[] = [];
  const rows = column.flatMap((tensor) =>
    Array.from({ length: Math.min(sampledRows, tensor.shape[0]!) }, (_, row) => sliceRows(tensor, row, row + 1)),
  );
  for (const row of rows.slice(0, sampledRows)) {
    const values = await readValueRange(row, 0, Math.min(sampledColumns, rowWidth(row)));
    const squares = values.reduce((sum, value) => sum + value * value, 0);
    if (squares > 0 && Number.isFinite(squares)) logs.push(Math.log(squares) / 2);
  }
  if (logs.length < 8) return Number.POSITIVE_INFINITY;
  const mean = logs.reduce((sum, log) => sum + log, 0) / logs.length;
  return Math.sqrt(logs.reduce((sum, log) => sum + (log - mean) ** 2, 0) / logs.length);
}

/** A block's input has just left a norm, so its rows are of nearly one length, and those of its output are not. */
export async function isClearlyInput(column: Column, other: Column): Promise<boolean> {
  const spread = await lengthSpread(column);
  return spread > 1e-9 && spread < 0.1 && 3 * spread < (await lengthSpread(other));
}
