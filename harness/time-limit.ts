import { once } from "node:events";
import { GoldensError } from "./errors.ts";

/** The name that `AbortSignal.timeout` gives its reason, so that a caller's own limit counts as one too. */
const name = "TimeoutError";
/** A longer timer fires at once. */
const longestMs = 2 ** 31 - 1;

/**
 * Runs a job under a signal that follows `signal`, and also aborts after so many seconds. `AbortSignal.timeout` will
 * not do: inside `AbortSignal.any`, Node 20 can collect it before it fires.
 */
export async function withTimeLimit<Result>(
  seconds: number | undefined,
  signal: AbortSignal | undefined,
  job: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const limit = new AbortController();
  const expire = () => limit.abort(Object.assign(new GoldensError("the time limit passed"), { name }));
  const timer = seconds === undefined ? undefined : setTimeout(expire, Math.min(seconds * 1000, longestMs));
  try {
    return await job(signal ? AbortSignal.any([signal, limit.signal]) : limit.signal);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * What `promise` gives within so many seconds, or nothing. The timer keeps the process alive meanwhile: with an
 * unreferenced one, Node exits with code 0 as soon as nothing else is running.
 */
export function within<Result>(seconds: number, promise: Promise<Result>): Promise<Result | undefined> {
  return withTimeLimit(seconds, undefined, (late) =>
    Promise.race([promise, once(late, "abort").then(() => undefined)]),
  );
}

export function timedOut(signal: AbortSignal | undefined): boolean {
  return signal?.reason?.name === name;
}

/** After a time limit, what is finished is kept. After any other stop, nothing is. */
export function throwIfCancelled(signal: AbortSignal | undefined): void {
  if (!timedOut(signal)) signal?.throwIfAborted();
}
