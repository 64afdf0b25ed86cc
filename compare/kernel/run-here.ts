import { setImmediate as yieldToEvents } from "node:timers/promises";
import { byteLength, type Tensor } from "../../goldens/tensor/tensor.ts";
import { GoldensError } from "../../harness/errors.ts";
import type { Task } from "./plan.ts";
import { type ReadyTask, type ReadyTensor, runTask } from "./run-task.ts";
import type { RowSums } from "./sums.ts";

/** Where function sources may put their bytes. One task runs here at a time. */
let room = new Uint8Array();

/** Runs a task on the main thread, which alone can read tensors that do not lie whole in a file. */
export async function runHere(task: Task): Promise<RowSums> {
  await yieldToEvents();
  const made = task.pairs
    .flatMap(({ golden, candidate }) => [golden, candidate])
    .filter(({ source }) => typeof source === "function");
  const needed = made.reduce((bytes, tensor) => bytes + aligned(byteLength(tensor)), 0);
  if (room.length < needed) room = new Uint8Array(needed);
  let used = 0;
  const makeReady = async (tensor: Tensor): Promise<ReadyTensor> => {
    const [{ source }, length] = [tensor, byteLength(tensor)];
    if (typeof source !== "function") return { ...tensor, source };
    const bytes = await source(0, length, room.subarray(used, used + length));
    used += aligned(length);
    if (bytes.length < length) throw new GoldensError(`a tensor is cut short: ${bytes.length} of ${length} bytes came`);
    return { ...tensor, source: bytes };
  };
  const pairs: ReadyTask["pairs"] = [];
  for (const { golden, candidate } of task.pairs)
    pairs.push({ golden: await makeReady(golden), candidate: await makeReady(candidate) });
  return runTask({ ...task, pairs });
}

function aligned(bytes: number): number {
  return Math.ceil(bytes / 16) * 16;
}
