import type { Transferable, Worker } from "node:worker_threads";
import pMap from "p-map";
import { GoldensError } from "./errors.ts";
import { packageFile } from "./package.ts";

/** An error loses its class on the way between threads. */
type Answer<Result> = { id: number } & ({ result: Result } | { error: unknown; expected: boolean });

interface Thread<Task, Result> {
  run(task: Task): Promise<Result>;
  stop(): void;
}

/**
 * Starts a bundle of this package that calls `serve`, and resolves once it can take tasks. An idle thread does not keep
 * the process alive.
 */
export async function startThread<Task, Result>(bundle: string): Promise<Thread<Task, Result>> {
  const threads = await import("node:worker_threads");
  const worker: Worker = new threads.Worker(packageFile(bundle), { execArgv: [] });
  const waiting = new Map<number, { resolve(result: Result): void; reject(error: unknown): void }>();
  const answerTo = (id: number) => new Promise<Result>((resolve, reject) => waiting.set(id, { resolve, reject }));
  let ended: unknown;
  const end = (error: unknown) => {
    ended ??= error;
    for (const { reject } of waiting.values()) reject(ended);
  };
  worker.on("error", end).on("exit", () => end(new Error("a worker thread ended")));
  worker.on("message", (answer: Answer<Result>) => {
    const { resolve, reject } = waiting.get(answer.id)!;
    waiting.delete(answer.id);
    if (waiting.size === 0) worker.unref();
    if ("result" in answer) resolve(answer.result);
    else reject(answer.expected ? new GoldensError((answer.error as Error).message) : answer.error);
  });
  let id = 0;
  await answerTo(id);
  return {
    run(task) {
      if (ended) return Promise.reject(ended);
      worker.ref();
      worker.postMessage({ id: ++id, task });
      return answerTo(id);
    },
    stop: () => void worker.terminate(),
  };
}

/** Shares the tasks among so many threads of their own, which end with the last task, the first error or the signal. */
export async function runOnThreads<Task, Result>(
  bundle: string,
  tasks: Task[],
  { count, signal }: { count: number; signal?: AbortSignal },
): Promise<Result[]> {
  const idle = await Promise.all(Array.from({ length: count }, () => startThread<Task, Result>(bundle)));
  const threads = [...idle];
  const runOne = async (task: Task) => {
    const thread = idle.pop()!;
    return thread.run(task).finally(() => idle.push(thread));
  };
  try {
    return await pMap(tasks, runOne, { concurrency: count, signal });
  } finally {
    for (const thread of threads) thread.stop();
  }
}

/** Answers the tasks of the thread that started this one. `moved` names the buffers that need no copy. */
export async function serve<Task, Result>(
  work: (task: Task) => Result | Promise<Result>,
  moved: (result: Result) => Transferable[] = () => [],
): Promise<void> {
  const port = (await import("node:worker_threads")).parentPort!;
  port.on("message", async ({ id, task }: { id: number; task: Task }) => {
    try {
      const result = await work(task);
      port.postMessage({ id, result }, moved(result));
    } catch (error) {
      port.postMessage({ id, error, expected: error instanceof GoldensError });
    }
  });
  port.postMessage({ id: 0, result: undefined });
}
