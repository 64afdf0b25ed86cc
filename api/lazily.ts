import { explained } from "../harness/errors.ts";

type AnyJob = (...given: never[]) => Promise<unknown>;

/** A job whose failed system calls reach its caller as a `GoldensError`. */
export function explaining<Job extends AnyJob>(job: Job): Job {
  return ((...given) => job(...given).catch((error) => Promise.reject(explained(error)))) as Job;
}

/** Such a job whose code loads when it is first called, so that a program which only compares waits for nothing else. */
export function lazily<Job extends AnyJob>(load: () => Promise<Job>): Job {
  return (async (...given) => explaining(await load())(...given)) as Job;
}
