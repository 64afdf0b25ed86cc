import { availableParallelism } from "node:os";
import type { UserCategory } from "../../harness/config/profile.ts";
import { GoldensError } from "../../harness/errors.ts";
import { count, ranges } from "../../harness/format.ts";
import type { JobOptions } from "../../harness/job.ts";
import { runOnThreads } from "../../harness/thread.ts";
import { analyseRank, type RankReport, type RankTask } from "./analyse-rank.ts";
import { type Balance, balanceOf } from "./balance.ts";
import { findTraces, type TraceFile } from "./files.ts";

export interface RankChoice extends JobOptions {
  /** Which rank of a folder to report in full (default: the first). */
  rank?: number;
  /** Reads every rank of a folder, and sets them side by side. */
  allRanks?: boolean;
  /** How many kernels to list (default: 20). */
  topN?: number;
  /** Kernel categories that come before the built-in ones. */
  categories?: UserCategory[];
}

export interface TraceReport {
  /** The chosen rank comes first. */
  ranks: RankReport[];
  balance: Balance[];
}

/** A thread holds its whole trace, so their number also bounds memory. */
const threadLimit = 8;

export async function analyseTraces(path: string, choice: RankChoice): Promise<TraceReport> {
  const { rank, allRanks, onNotice } = choice;
  const files = await findTraces(path);
  // Only its header can say which rank a file is, if its name does not.
  const byName = files.filter((file) => rank === undefined || file.rank === rank);
  const wanted = allRanks ? files : byName.length > 0 ? byName.slice(0, 1) : files.filter((file) => file.rank === null);
  const reports = await readAll(wanted, choice);
  const chosen = reports.find((report) => rank === undefined || report.rank === rank);
  if (!chosen) {
    const known = ranges([...files, ...reports].flatMap((file) => file.rank ?? []));
    throw new GoldensError(`${path} has no trace of rank ${rank} (${known ? `it has ${known}` : "none names a rank"})`);
  }
  if (allRanks) return { ranks: [chosen, ...reports.filter((it) => it !== chosen)], balance: balanceOf(reports) };
  if (byName.length > 1)
    onNotice?.(`read ${chosen.label}, the first of ${count(byName.length, "trace")}; --all-ranks reads them all`);
  return { ranks: [chosen], balance: [] };
}

async function readAll(files: TraceFile[], { categories = [], topN = 20, signal }: RankChoice): Promise<RankReport[]> {
  const tasks = files.map((file): RankTask => ({ file, categories, topN }));
  if (tasks.length <= 1) return Promise.all(tasks.map((task) => analyseRank(task, signal)));
  const threads = Math.min(tasks.length, availableParallelism(), threadLimit);
  return runOnThreads("dist/trace-worker.js", tasks, { count: threads, signal });
}
