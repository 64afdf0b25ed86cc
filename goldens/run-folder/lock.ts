import { basename, dirname, join } from "node:path";
import { GoldensError, hasCode } from "../../harness/errors.ts";

/** Runs a short step that no other writer of `target` may overlap, on any machine that shares the disk. */
export async function withLock<Result>(target: string, step: () => Promise<Result>): Promise<Result> {
  const { lock } = await import("proper-lockfile");
  const lockfilePath = join(dirname(target), `.${basename(target)}.lock`);
  // A killed writer's lock lapses after 10 seconds, which the retries outlast.
  const retries = { retries: 60, minTimeout: 10, maxTimeout: 250, randomize: true };
  const unlock = await lock(target, { lockfilePath, realpath: false, stale: 10_000, retries }).catch(
    (error: unknown) => {
      if (!hasCode(error, "ELOCKED")) throw error;
      throw new GoldensError(`another command is writing ${target}. If none is, remove ${lockfilePath}.`);
    },
  );
  return step().finally(unlock);
}
