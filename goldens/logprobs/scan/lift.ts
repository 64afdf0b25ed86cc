import { once } from "node:events";
import { statSync } from "node:fs";
import { GoldensError } from "../../../harness/errors.ts";
import { packageFile } from "../../../harness/package.ts";
import { scanFiles } from "./files.ts";
import type { Lifted } from "./lifted.ts";
import type { Answer } from "./worker.ts";

/** Scanning this much takes as long as starting a thread, which lets the other run be read meanwhile. */
const worthAThread = { bytes: 30e6, files: 2000 };

export async function liftLists(paths: string[]): Promise<Lifted> {
  const addSize = (total: number, path: string) => total + (statSync(path, { throwIfNoEntry: false })?.size ?? 0);
  const bytes = paths.length < worthAThread.files ? paths.reduce(addSize, 0) : Infinity;
  if (bytes < worthAThread.bytes) return scanFiles(paths, bytes);
  const { Worker } = await import("node:worker_threads");
  const worker = new Worker(packageFile("dist/logprobs-worker.js"), { workerData: paths, execArgv: [] });
  const [answer] = (await once(worker, "message")) as [Answer];
  if ("refusal" in answer) throw new GoldensError(answer.refusal);
  return answer;
}
