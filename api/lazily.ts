/** A job whose code loads when it is first called, so that a program which only compares waits for nothing else. */
export function lazily<Job extends (...given: never[]) => Promise<unknown>>(load: () => Promise<Job>): Job {
  return (async (...given) => (await load())(...given)) as Job;
}
