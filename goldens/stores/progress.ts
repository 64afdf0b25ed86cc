import type { JobOptions } from "../../harness/job.ts";

/** Makes a function that counts finished bytes. It reports in tenths, so that a CI log stays short. */
export function transferProgress(what: string, total: number, { onProgress }: JobOptions): (bytes: number) => void {
  let done = 0;
  const tenths = () => Math.floor((10 * done) / total);
  if (total > 0) onProgress?.(what);
  return (bytes) => {
    const before = tenths();
    done += bytes;
    if (tenths() > before && done < total) onProgress?.(`${what}: ${10 * tenths()}%`);
  };
}
