import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { GoldensError } from "../../harness/errors.ts";
import { timedOut, withTimeLimit } from "../../harness/time-limit.ts";

const aborted = (signal) => once(signal, "abort").then(() => signal);

test("a limit that passes is an error for the user, and is told from a stop", async () => {
  const late = await withTimeLimit(0.01, undefined, aborted);
  expect([timedOut(late), late.reason]).toEqual([true, expect.any(GoldensError)]);
  const stop = new AbortController();
  const stopped = withTimeLimit(60, stop.signal, aborted);
  stop.abort();
  expect(timedOut(await stopped)).toBe(false);
});

test.each([undefined, 3e6, 1e10])("a limit of %s seconds does not pass at once", async (seconds) => {
  expect((await withTimeLimit(seconds, undefined, (signal) => sleep(20, signal))).aborted).toBe(false);
});
