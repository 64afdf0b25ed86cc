import { explained } from "../harness/errors.ts";

/**
 * A job of the library. Its code loads when it is first called, so that a program which only compares waits for nothing
 * else, and a failed system call reaches its caller as a `GoldensError`.
 */
export function lazily<Job extends (...given: never[]) => Promise<unknown>>(load: () => Promise<Job>): Job {
  return (async (...given) => (await load())(...given).catch((error) => Promise.reject(explained(error)))) as Job;
}
