import { parentPort, workerData } from "node:worker_threads";
import { GoldensError } from "../../../harness/errors.ts";
import { scanFiles } from "./files.ts";
import type { Lifted } from "./lifted.ts";

/** An error would lose its class on the way out of a thread. */
export type Answer = Lifted | { refusal: string };

try {
  const lifted = scanFiles(workerData as string[]);
  const arrays = lifted.batches.flatMap(({ table, fileEnds }) => [table.ends, table.codes, table.logprobs, fileEnds]);
  // Small buffers are cut from Node's pool, which cannot be handed over.
  const own = lifted.outlines.filter(({ length }) => length >= Buffer.poolSize);
  parentPort!.postMessage(
    lifted satisfies Answer,
    [...arrays, ...own].map(({ buffer }) => buffer as ArrayBuffer),
  );
} catch (error) {
  if (!(error instanceof GoldensError)) throw error;
  parentPort!.postMessage({ refusal: error.message } satisfies Answer);
}
