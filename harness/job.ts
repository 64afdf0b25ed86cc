/** What every long-running library function takes. */
export interface JobOptions {
  /** Stops the job and everything that it started. */
  signal?: AbortSignal;
  /** Gets what is happening now. The next call outdates it. */
  onProgress?: (status: string) => void;
  /** Gets what the user should read: a warning, a size, a path. */
  onNotice?: (notice: string) => void;
}
