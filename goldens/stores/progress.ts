import { byteSize } from "../../harness/format.ts";
import { estimator, type JobOptions } from "../../harness/job.ts";

/** Makes a function that counts finished bytes. */
export function transferProgress(what: string, total: number, { onProgress }: JobOptions): (bytes: number) => void {
  const left = estimator();
  let done = 0;
  if (total > 0) onProgress?.(what);
  return (bytes) => {
    done += bytes;
    onProgress?.(what, { detail: `${byteSize(done)} of ${byteSize(total)}`, secondsLeft: left(done, total) });
  };
}
