import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { GoldensError } from "../../../harness/errors.ts";
import type { JobOptions } from "../../../harness/job.ts";
import { linesOf, loggedFailure } from "../../launch/start.ts";
import { shownOrder } from "../job/secrets.ts";
import type { Order } from "../plan/plan.ts";
import { logPath } from "../plan/site.ts";
import { resultFile, type ServeResult } from "../run/results.ts";
import { batchScript, orderFile, orderVariable } from "./script.ts";

/** Writes the order and the batch script, and submits them. Returns the job's id. */
export async function submit(order: Order): Promise<string> {
  const { out } = order;
  await writeFile(join(out, orderFile), `${JSON.stringify(shownOrder(order), null, 2)}\n`);
  await writeFile(join(out, "job.sbatch"), batchScript(order));
  const env = { [orderVariable]: JSON.stringify(order) };
  const answer = await execa("sbatch", ["--parsable", join(out, "job.sbatch")], { env, reject: false });
  if (answer.failed) throw new GoldensError(`sbatch did not take the job: ${answer.stderr || answer.originalMessage}`);
  return answer.stdout.split("\n").at(-1)!.split(";")[0]!;
}

/** Waits for a job to leave the queue, and cancels it if the wait is stopped. */
export async function awaitJob(jobId: string, out: string, { signal, onProgress }: JobOptions): Promise<ServeResult> {
  const log = logPath(out, `sweep_${jobId}`);
  let shown = "";
  for (let pause = 250; ; pause = Math.min(pause * 1.2, 10_000)) {
    await sleep(pause, undefined, { signal }).catch(async () => {
      await execa("scancel", [jobId], { reject: false });
      throw signal?.reason;
    });
    const { stdout, stderr, failed } = await execa("squeue", ["--noheader", "--jobs", jobId, "--format", "%T %r"], {
      reject: false,
    });
    // Any other failure is a busy controller, not the job's end.
    if (failed ? /Invalid job id/.test(stderr) : stdout === "") break;
    const status = `job ${jobId}: ${(await linesOf(log)).at(-1) ?? (stdout || stderr).replace(/ None$/, "")}`;
    if (status !== shown) onProgress?.(status);
    shown = status;
  }
  if (existsSync(join(out, resultFile))) return JSON.parse(await readFile(join(out, resultFile), "utf8"));
  throw await loggedFailure(`Slurm job ${jobId} ended with no result`, log);
}
