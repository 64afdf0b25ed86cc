import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { startLog } from "../../capture/engine/log-file.ts";
import { Meter } from "../../capture/engine/meter.ts";
import { statusLine } from "../../cli/status-line.ts";
import { scratch } from "../support/folders.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"] }));
afterEach(() => void vi.useRealTimers());

const wait = (seconds) => vi.advanceTimersByTime(1000 * seconds);
const load = { request: { op: "load" }, passes: 3 };

async function watch(run, terminal = {}) {
  const lines = [];
  const { end, onProgress } = statusLine({ ...terminal, write: (text) => text && lines.push(text.trimEnd()) });
  return { lines, end, meter: new Meter({ onProgress, log: await startLog(run, undefined) }) };
}

test("a log gets counts and times while a load is silent, and the next load gets an estimate from the start", async () => {
  const run = join(scratch(), "run");
  const { lines, meter, end } = await watch(run);
  meter.begin(load, "loading M");
  for (let shard = 1; shard <= 63; shard++)
    meter.hear(
      `(Worker pid=7) Loading safetensors checkpoint shards:  45% Completed | ${shard}/141 [02:11<02:40,  2.1s/it]`,
    );
  wait(15);
  meter.hear("INFO 01-02 [monitor.py:30] Starting torch.compile");
  wait(360);
  meter.end(load);
  end();
  wait(60);
  expect([...lines.slice(0, 3), lines.at(-1), lines.length]).toEqual([
    "loading M",
    "loading M (loading safetensors checkpoint shards 63 of 141, 0:15 so far, about 2:25 left)",
    "loading M (compiling, 0:30 so far)",
    "loading M (compiling, 6:15 so far)",
    26,
  ]);

  // A run that is stopped before it has loaded does not lose the figure.
  await startLog(run, undefined);
  const again = await watch(run);
  again.meter.begin(load, "loading M");
  again.meter.hear("Starting torch.compile");
  wait(390);
  expect([again.lines[0], again.lines[4], again.lines.at(-1)]).toEqual([
    "loading M (about 6:15 left)",
    "loading M (compiling, 1:00 so far, about 5:15 left)",
    "loading M (compiling, 6:30 so far)",
  ]);
});

test("a terminal is redrawn every second, and keeps the figures in view", async () => {
  const { lines, meter } = await watch(join(scratch(), "run"), { isTTY: true, columns: 71 });
  const pass = { request: { op: "run" } };
  meter.begin(load, "loading M");
  meter.end(load);
  meter.begin(pass, "running the first case");
  wait(3600);
  meter.end(pass);
  meter.begin(pass, "running the second case");
  wait(1);
  expect(lines.length).toBeGreaterThan(3600);
  expect(lines.at(-1)).toBe("\r\x1b[Krunning the second c (pass 2 of 3, 1:00:01 so far, about 1:59:59 left)");
});
