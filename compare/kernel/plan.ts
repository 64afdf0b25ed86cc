import { rowWidth, sliceRows, type Tensor } from "../../goldens/tensor/tensor.ts";

/** Tensors with the same number of rows and the same row width. Their dtypes may differ. */
export interface TensorPair {
  golden: Tensor;
  candidate: Tensor;
}

/** About a millisecond of work: consecutive rows, or a stretch of one very wide row. */
export interface Task<Pair = TensorPair> {
  pairs: Pair[];
  firstRow: number;
  rows: number;
  firstColumn: number;
  width: number;
  /** In elements, or the time that as many elements take. */
  cost: number;
  /** Absent where no row of the task is chosen. */
  columnRows?: Uint8Array;
  sketches?: boolean;
  mask?: number;
}

const taskCost = 2 ** 21;
const rowCost = 32;
/** Opening two files. */
const pairCost = 2 ** 14;

export function rowCount({ shape }: Tensor): number {
  return shape[0] ?? 1;
}

function slicePair({ golden, candidate }: TensorPair, from: number, to: number): TensorPair {
  return { golden: sliceRows(golden, from, to), candidate: sliceRows(candidate, from, to) };
}

function* groupRows(pairs: TensorPair[], width: number): Generator<Task> {
  const taskAt = (firstRow: number): Task => ({ pairs: [], firstRow, rows: 0, firstColumn: 0, width, cost: 0 });
  let task = taskAt(0);
  for (const pair of pairs)
    for (let row = 0; row < rowCount(pair.golden); ) {
      const rows = Math.min(rowCount(pair.golden) - row, Math.ceil((taskCost - task.cost) / (width + rowCost)));
      task.pairs.push(slicePair(pair, row, row + rows));
      task.rows += rows;
      task.cost += pairCost + rows * (width + rowCost);
      row += rows;
      if (task.cost < taskCost) continue;
      yield task;
      task = taskAt(task.firstRow + task.rows);
    }
  if (task.rows > 0) yield task;
}

function* splitRows(pairs: TensorPair[], width: number): Generator<Task> {
  const flatten = (tensor: Tensor) => ({ ...tensor, shape: [rowCount(tensor) * width] });
  let firstRow = 0;
  for (const { golden, candidate } of pairs) {
    const flat = { golden: flatten(golden), candidate: flatten(candidate) };
    for (let row = 0; row < rowCount(golden); row++, firstRow++)
      for (let firstColumn = 0; firstColumn < width; firstColumn += taskCost) {
        const [from, length] = [row * width + firstColumn, Math.min(taskCost, width - firstColumn)];
        yield {
          pairs: [slicePair(flat, from, from + length)],
          firstRow,
          rows: 1,
          firstColumn,
          width: length,
          cost: length,
        };
      }
  }
}

export function planTasks(pairs: TensorPair[], width: number, columnRows?: Uint8Array): Task[] {
  for (const { golden, candidate } of pairs)
    if (rowCount(golden) !== rowCount(candidate) || rowWidth(golden) !== width || rowWidth(candidate) !== width)
      throw new Error(`cannot measure [${golden.shape}] against [${candidate.shape}] as rows of ${width}`);
  if (width === 0) return [];
  return Array.from((width > taskCost ? splitRows : groupRows)(pairs, width), (task) => {
    const chosen = columnRows?.subarray(task.firstRow, task.firstRow + task.rows);
    return chosen?.includes(1) ? { ...task, columnRows: new Uint8Array(chosen) } : task;
  });
}
