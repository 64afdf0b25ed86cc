import type { Task } from "./plan.ts";
import { Queue } from "./queue.ts";
import type { RowSums } from "./sums.ts";
import { runHere, runOnWorker, workerSlots } from "./threads.ts";

/** The main thread gets through this much in about the time that workers need to start and pay off. */
const costBeforeWorkers = 2 ** 27;
/** Less work than this is sooner done than sent. */
const smallestSent = 2 ** 17;

type Job = (run: (task: Task) => Promise<RowSums>) => Promise<void>;

const [forMainThread, forAnyThread] = [new Queue<Job>(), new Queue<Job>()];
const mainThread = { freeSlots: 1, run: runHere, next: () => forMainThread.shift() ?? forAnyThread.shift() };
const workers = { freeSlots: workerSlots, run: runOnWorker, next: () => forAnyThread.shift() };
let sendableCost = 0;

async function drain(threads: typeof workers): Promise<void> {
  if (threads.freeSlots === 0) return;
  threads.freeSlots--;
  for (let job = threads.next(); job; job = threads.next()) await job(threads.run);
  threads.freeSlots++;
}

function isSendable({ cost, pairs }: Task): boolean {
  const sources = pairs.flatMap(({ golden, candidate }) => [golden.source, candidate.source]);
  return cost >= smallestSent && sources.every((source) => typeof source !== "function");
}

/** Runs the task on the next free thread. */
export function schedule(task: Task): Promise<RowSums> {
  return new Promise((resolve, reject) => {
    const sendable = isSendable(task);
    (sendable ? forAnyThread : forMainThread).push((run) => run(task).then(resolve, reject));
    if (sendable) sendableCost += task.cost;
    drain(mainThread);
    if (sendableCost > costBeforeWorkers) for (let slot = workers.freeSlots; slot > 0; slot--) drain(workers);
  });
}
