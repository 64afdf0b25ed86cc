import { statSync } from "node:fs";
import { runOnThreads } from "../../../harness/thread.ts";
import { scanFiles } from "./files.ts";
import type { Lifted } from "./lifted.ts";

/** Scanning this much takes as long as starting a thread, which lets the other run be read meanwhile. */
const worthAThread = { bytes: 30e6, files: 2000 };

export async function liftLists(paths: string[]): Promise<Lifted> {
  const addSize = (total: number, path: string) => total + (statSync(path, { throwIfNoEntry: false })?.size ?? 0);
  const bytes = paths.length < worthAThread.files ? paths.reduce(addSize, 0) : Infinity;
  if (bytes < worthAThread.bytes) return scanFiles(paths, bytes);
  return (await runOnThreads<string[], Lifted>("dist/logprobs-worker.js", [paths], { count: 1 }))[0]!;
}
