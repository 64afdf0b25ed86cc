import { explained } from "../harness/errors.ts";

/**
 * A job whose code loads when it is first called, so that no command waits for the code of the others. Its failed
 * system calls reach the caller as a `GoldensError`.
 */
export function lazily<Job extends (...given: never[]) => Promise<unknown>>(load: () => Promise<Job>): Job {
  return (async (...given) => (await load())(...given).catch((error) => Promise.reject(explained(error)))) as Job;
}
