import { availableParallelism } from "node:os";
import { startThread } from "../../harness/thread.ts";
import { crc32Of } from "./crc.ts";

/** So much is summed in less time than a thread takes to start. */
const bytesForMainThread = 2 ** 27;
/** Three keep ahead of the main thread, which judges what they have checked. */
const mostThreads = Math.min(3, Math.ceil(availableParallelism() / 2));

const start = () => startThread<Parameters<typeof crc32Of>[0], number>("dist/crc-worker.js");
const threads: ReturnType<typeof start>[] = [];
let [asked, turn] = [0, 0];

/** A file's CRC-32. Once a process has asked for many bytes, it is summed on another thread, if one can start. */
export async function crc32InTurn(path: string, size: number): Promise<number> {
  asked += size;
  if (asked <= bytesForMainThread) return crc32Of({ path, size });
  const at = turn++ % mostThreads;
  threads[at] ??= start();
  return threads[at].then(({ run }) => run({ path, size })).catch(() => crc32Of({ path, size }));
}
