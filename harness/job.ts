/** How far the work that a status names has come. */
export interface Progress {
  /** Such as "pass 3 of 21". It may change many times a second. */
  detail?: string;
  secondsLeft?: number;
}

/** What every long-running library function takes. */
export interface JobOptions {
  /** Stops the job and everything that it started. */
  signal?: AbortSignal;
  /** Gets what is happening now. The next call outdates it. */
  onProgress?: (status: string, progress?: Progress) => void;
  /** Gets what the user should read: a warning, a size, a path. */
  onNotice?: (notice: string) => void;
}

/** The options for a part of a job, whose statuses start with the label. */
export function labelled<Options extends JobOptions>(options: Options, label: string): Options {
  return { ...options, onProgress: (status, progress) => options.onProgress?.(`${label}: ${status}`, progress) };
}

/** Starts a clock. The function says how long the rest will take at the pace so far. */
export function estimator(): (done: number, total: number) => number | undefined {
  const start = Date.now();
  return (done, total) => (done > 0 ? (((Date.now() - start) / 1000) * (total - done)) / done : undefined);
}
