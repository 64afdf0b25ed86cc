import { GoldensError } from "../harness/errors.ts";
import type { JobOptions } from "../harness/job.ts";
import { statusLine } from "./status-line.ts";

/** Runs a library job with its progress on stderr, and stops it on Ctrl-C. */
export async function runJob<Options extends JobOptions | undefined, Result>(
  job: (options: Options) => Promise<Result>,
  options: NoInfer<Options>,
): Promise<Result> {
  // Progress that nobody can read is no reason to drop a job, or to skip its clean-up.
  const stderr = process.stderr.on("error", () => {});
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(signal, () => {
      if (controller.signal.aborted) process.exit(2);
      controller.abort(new GoldensError(`stopped by ${signal}`));
    });
  const { end, ...reports } = statusLine(stderr);
  try {
    return await job({ ...options, signal: controller.signal, ...reports });
  } finally {
    end();
  }
}
