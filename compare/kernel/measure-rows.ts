import { rowWidth } from "../../goldens/tensor/tensor.ts";
import { planTasks, rowCount, type TensorPair } from "./plan.ts";
import { schedule } from "./schedule.ts";
import { addSums, nonFiniteFlags, type RowSums, zeroSums } from "./sums.ts";

export { nonFiniteFlags, type RowSums, type TensorPair };

interface MeasureOptions {
  /** 1 for each row that is also summed by column. */
  columnRows?: Uint8Array;
  /** The rows are sketches, and the sums are estimates for the rows that they stand for. */
  sketches?: boolean;
  /** Leaves out each pair of values that are both this large or more, with one sign. */
  mask?: number;
}

/**
 * Measures the rows of all pairs, in order; they share one width. Any number of calls may run at once: they share one
 * queue, and only a few megabytes are in memory.
 */
export async function measureRows(
  pairs: TensorPair[],
  { columnRows, sketches, mask }: MeasureOptions = {},
): Promise<RowSums> {
  const width = pairs[0] ? rowWidth(pairs[0].golden) : 0;
  const tasks = planTasks(pairs, width, columnRows);
  const rows = pairs.reduce((count, { golden }) => count + rowCount(golden), 0);
  const total = zeroSums(rows, columnRows && width);
  // Parts are added in the plan's order, so that no bit of the result depends on which thread was first.
  let added = Promise.resolve();
  for (const task of tasks)
    added = Promise.all([schedule({ ...task, sketches, mask }), added]).then(([part]) => addSums(total, part, task));
  await added;
  return total;
}
