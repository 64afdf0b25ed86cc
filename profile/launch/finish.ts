import { once } from "node:events";
import { withTimeLimit } from "../../harness/time-limit.ts";
import type { Command } from "./command.ts";
import { type StartOptions, start } from "./start.ts";

export interface FinishOptions extends StartOptions {
  limitSeconds: number;
  signal?: AbortSignal;
}

/** Marks a line of a Python script's output as a result, among whatever its libraries print. */
const resultMark = "GOLDENS_RESULT ";

/** Runs a command to a clean end within a time limit, and returns the results that it printed. */
export async function finish(
  command: Command,
  { limitSeconds, signal, onLine, ...options }: FinishOptions,
): Promise<unknown[]> {
  signal?.throwIfAborted();
  const results: string[] = [];
  const process = start(command, {
    ...options,
    // Hiding a value could break a result's JSON.
    onLine: (line, raw) =>
      raw.startsWith(resultMark) ? results.push(raw.slice(resultMark.length)) : onLine?.(line, raw),
  });
  const problem = await withTimeLimit(limitSeconds, signal, (limited) =>
    Promise.race([process.exited, once(limited, "abort").then(() => `ran past its limit of ${limitSeconds} s`)]),
  );
  await process.end();
  signal?.throwIfAborted();
  if (problem) throw await process.failure(problem);
  return results.map((json) => JSON.parse(json));
}
