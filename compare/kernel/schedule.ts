import { availableParallelism } from "node:os";
import { startThread } from "../../harness/thread.ts";
import type { Task } from "./plan.ts";
import { runHere } from "./run-here.ts";
import type { RowSums } from "./sums.ts";

/** The main thread works too. More than six threads mostly wait for memory, and each worker takes about 15 MB. */
const mostWorkers = Math.min(availableParallelism(), 6) - 1;
/** A worker is started for each so much work that waits: about what one thread gets through while another starts. */
const costPerWorker = 2 ** 26;
/** Keeps a worker busy while the main thread is at a task of its own. */
const tasksPerWorker = 16;
/** Less work than this is sooner done than sent. */
const smallestSent = 2 ** 17;

type Job = (run: (task: Task) => Promise<RowSums>) => Promise<void>;

interface Runner {
  freeSlots: number;
  run(task: Task): Promise<RowSums>;
  next(): Job | undefined;
}

const [forMainThread, forAnyThread]: [Job[], Job[]] = [[], []];
const mainThread: Runner = { freeSlots: 1, run: runHere, next: () => forMainThread.shift() ?? forAnyThread.shift() };
const workers: Runner[] = [];
let [sendableCost, started] = [0, 0];

async function drain(runner: Runner): Promise<void> {
  if (runner.freeSlots === 0) return;
  runner.freeSlots--;
  for (let job = runner.next(); job; job = runner.next()) await job(runner.run);
  runner.freeSlots++;
}

/** It takes no task before it is up, so nothing waits for it, and nothing is lost if it cannot start. */
function startWorker(): void {
  started++;
  startThread<Task, RowSums>("dist/kernel-worker.js").then(
    ({ run }) => {
      const worker = { freeSlots: tasksPerWorker, run, next: () => forAnyThread.shift() };
      workers.push(worker);
      for (let slot = 0; slot < tasksPerWorker; slot++) drain(worker);
    },
    () => undefined,
  );
}

function isSendable({ cost, pairs }: Task): boolean {
  const inFiles = ({ golden, candidate }: Task["pairs"][number]) =>
    typeof golden.source !== "function" && typeof candidate.source !== "function";
  return cost >= smallestSent && pairs.every(inFiles);
}

/** Runs the task on the next free thread. */
export function schedule(task: Task): Promise<RowSums> {
  return new Promise((resolve, reject) => {
    const sendable = isSendable(task);
    (sendable ? forAnyThread : forMainThread).push((run) => run(task).then(resolve, reject));
    if (sendable) sendableCost += task.cost;
    if (started < Math.min(mostWorkers, Math.floor(sendableCost / costPerWorker))) startWorker();
    const idlest = workers.reduce((a, b) => (b.freeSlots > a.freeSlots ? b : a), mainThread);
    drain(sendable ? idlest : mainThread);
  });
}
