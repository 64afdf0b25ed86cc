import { availableParallelism } from "node:os";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import type { Tinypool } from "tinypool";
import { byteLength, type Tensor } from "../../goldens/tensor/tensor.ts";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { packageFile } from "../../harness/package.ts";
import type { Task } from "./plan.ts";
import { type ReadyTask, type ReadyTensor, runTask } from "./run-task.ts";
import type { RowSums } from "./sums.ts";

/** The main thread works too. More than six threads mostly wait for memory, and each worker takes about 15 MB. */
const workers = Math.min(availableParallelism(), 6) - 1;
/** Keeps a worker busy while the main thread is at a task of its own. */
const tasksPerWorker = 16;
export const workerSlots = workers * tasksPerWorker;

async function makeReady(tensor: Tensor): Promise<ReadyTensor> {
  const { source } = tensor;
  if (typeof source !== "function") return { ...tensor, source };
  const [bytes, length] = [await source(0, byteLength(tensor)), byteLength(tensor)];
  if (bytes.length < length) throw new GoldensError(`a tensor is cut short: ${bytes.length} of ${length} bytes came`);
  return { ...tensor, source: bytes };
}

export async function runHere(task: Task): Promise<RowSums> {
  await yieldToEvents();
  const pairs: ReadyTask["pairs"] = [];
  for (const { golden, candidate } of task.pairs)
    pairs.push({ golden: await makeReady(golden), candidate: await makeReady(candidate) });
  return runTask({ ...task, pairs });
}

let pool: Promise<Tinypool> | undefined;

/** For tasks whose tensors all lie in files. Idle workers do not keep the process alive. */
export async function runOnWorker(task: Task): Promise<RowSums> {
  pool ??= import("tinypool").then(
    ({ Tinypool }) =>
      new Tinypool({
        filename: packageFile("dist/kernel-worker.js"),
        minThreads: workers,
        maxThreads: workers,
        concurrentTasksPerWorker: tasksPerWorker,
        execArgv: [],
      }),
  );
  return (await pool).run(task).catch((error) => {
    // An error loses its class on the way between threads.
    throw new GoldensError(messageOf(error));
  });
}
