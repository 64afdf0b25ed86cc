import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { pull, push } from "../../../api/store.ts";
import { fetchRun } from "../../../goldens/stores/fetch.ts";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";
import { startHub } from "../../support/hub.ts";
import { startS3 } from "../../support/s3.ts";
import { makeRun, wholeManifest } from "./runs.ts";

/** For each command and store. */
const kills = Number(process.env.GOLDENS_KILLS ?? 4);
const [s3, hub] = await Promise.all([startS3(scratch()), startHub()]);
for (const [name, value] of Object.entries({ ...s3.env, ...hub.env })) vi.stubEnv(name, value);
afterAll(() => Promise.all([s3.stop(), hub.stop()]));

/** Runs a command, and kills it `delay` ms after its transfer begins. Gives how long that lasted. */
async function run(args: string[], delay?: number) {
  const child = goldens(args);
  await new Promise((begun) =>
    child.stderr.on("data", (text) => /sending|fetching/.test(text) && begun()).on("end", begun),
  );
  const start = performance.now();
  if (delay !== undefined) sleep(delay).then(() => child.kill("SIGKILL"));
  const { signal, exitCode, stderr } = await child;
  if (!signal) expect(exitCode, stderr).toBe(0);
  return { killed: Boolean(signal), took: performance.now() - start };
}

test.each([
  ["push", "s3://goldens/pushed"],
  ["push", "hf://team/pushed"],
  ["pull", "s3://goldens/pulled"],
  ["pull", "hf://team/pulled"],
])("killing %s (%s) leaves the old run or the new one, whole", async (command, store) => {
  const size = { layers: 12, width: 50_000 };
  const older = await makeRun(0, size);
  const moments = fc.sample(fc.noBias(fc.nat(1000)), { seed: 7, numRuns: 10 * kills });
  let [killed, span] = [0, undefined];
  for (let round = 1; killed < kills; round++) {
    vi.stubEnv("GOLDENS_CACHE", scratch());
    const [newer, remote] = [await makeRun(round, size), `${store}/${round}`];
    const [from, to] = command === "push" ? [newer, remote] : [remote, join(scratch(), "run")];
    if (command === "pull") await push({ from: newer, to: remote });
    await push({ from: older, to });

    const result = await run([command, from, to, "--replace"], span && (span * moments[round]) / 1000);
    killed += Number(result.killed);
    if (!result.killed) span = result.took;

    const both = [await wholeManifest(older), await wholeManifest(newer)];
    // A folder is replaced by two renames. Between them, the old run is under the name that it is kept by.
    const kept = command === "pull" ? readdirSync(dirname(to)).filter((name) => name.startsWith("run.")) : [];
    for (const name of kept) expect(await wholeManifest(join(dirname(to), name))).toBe(both[0]);
    if (kept.length === 0 || existsSync(to)) expect(both).toContain(await wholeManifest(await fetchRun(to)));
    await pull({ from, to, replace: true });
    expect(await wholeManifest(await fetchRun(to))).toBe(both[1]);
  }
});
