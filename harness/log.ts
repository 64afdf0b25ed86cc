import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";

/**
 * Appends each line of a process's output to a log, with its secrets hidden, and hands it on. The signal aborts with
 * the error if the log cannot be written.
 */
export function logLines(
  inputs: Readable[],
  log: string,
  redact: (text: string) => string,
  onLine?: (line: string, raw: string) => void,
): AbortSignal {
  const failure = new AbortController();
  for (const input of inputs)
    createInterface({ input, crlfDelay: Infinity }).on("line", (raw) => {
      const line = redact(raw);
      try {
        appendFileSync(log, `${line}\n`);
      } catch (error) {
        failure.abort(error);
      }
      onLine?.(line, raw);
    });
  return failure.signal;
}
