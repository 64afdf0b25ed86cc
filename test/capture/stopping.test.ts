import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa, execaSync } from "execa";
import { beforeAll, expect, test, vi } from "vitest";
import { capture, compare, verify } from "../../api/index.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { besideDisk, canMount } from "../support/mounts.ts";
import { cpuTarget, flagsOf, makeTinyModels, processesWith } from "../support/vllm.ts";

const models = scratch();
const model = join(models, "llama");
const golden = join(scratch(), "golden");
const marker = randomUUID();
// The code prompt is the longer of the two, so it runs second.
const inCodeCase = (kind, rest = {}) => [{ kind, layer: 1, module: "mlp", position: 255, ...rest }];
// Without SPT_NOENV, a worker overwrites its environment when it sets its title.
const target = (settings = {}) =>
  cpuTarget({ model, ...settings, env: { MARKER: marker, SPT_NOENV: "1", ...settings.env } });
const twoRanks = { tensor_parallel_size: 2 };
const replayInto = (folder, settings, ...flags) =>
  goldens(["capture", "--replay", golden, "--out", join(folder, "run"), ...flagsOf(target(settings)), ...flags]);
const untilStopped = (folder) =>
  vi.waitFor(() => expect(readFileSync(join(folder, "run.log"), "utf8")).toContain("planted: stopping"), {
    timeout: 400_000,
    interval: 200,
  });
const sharedMemory = () =>
  processesWith(marker).flatMap(
    (pid) => execaSync("cat", [`/proc/${pid}/maps`], { reject: false }).stdout.match(/\/dev\/shm\/\S+/g) ?? [],
  );

beforeAll(async () => {
  await makeTinyModels(models, "llama:3");
  await capture({ ...target(), suite: "smoke", steps: 2, out: golden });
  expect(processesWith(marker)).toEqual([]);
});

test("Ctrl-C leaves no process and no run", async () => {
  const folder = scratch();
  const running = replayInto(folder, { engine: twoRanks, plant: inCodeCase("hang") });
  await untilStopped(folder);
  expect(processesWith(marker).length).toBeGreaterThan(2);
  running.kill("SIGINT");
  expect(await running).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("stopped by SIGINT") });
  expect(processesWith(marker)).toEqual([]);
  expect(readdirSync(folder)).toEqual(["run.log"]);
});

test("the engine ends by itself when the harness is killed outright", async () => {
  const folder = scratch();
  const running = replayInto(folder, { plant: inCodeCase("hang") });
  await untilStopped(folder);
  running.kill("SIGKILL");
  await vi.waitFor(() => expect(processesWith(marker)).toEqual([]), { timeout: 60_000, interval: 200 });
  expect(existsSync(join(folder, "run"))).toBe(false);
});

test("a killed worker leaves no process, no temporary file, and a partial run that never passes", async () => {
  const folder = scratch();
  const temp = scratch();
  const running = goldens(
    ["capture", "--replay", golden, "--out", join(folder, "run")].concat(
      flagsOf(target({ engine: twoRanks, plant: inCodeCase("crash", { rank: 1 }) })),
    ),
    { env: { TMPDIR: temp } },
  );
  const shared = await vi.waitUntil(() => sharedMemory().some((path) => path.includes("cpushm")) && sharedMemory(), {
    timeout: 400_000,
    interval: 200,
  });
  const { exitCode, stderr } = await running;
  expect(shared.filter(existsSync)).toEqual([]);
  expect(readdirSync(temp).filter((name) => !name.startsWith("torchinductor"))).toEqual([]);
  expect(exitCode).toBe(2);
  expect(stderr).toMatch(
    /case "code", after entering layer 1 mlp: Worker proc .* died unexpectedly.*\nThe whole log is in .*run\.log\n1 finished case/,
  );
  expect(processesWith(marker)).toEqual([]);
  const result = await compare({ golden, candidate: join(folder, "run") });
  expect(result.verdict).toBe("inconclusive");
  expect(result.summary).toMatch(/partial: its engine stopped in case "code", after entering layer 1 mlp/);
  await verify({ run: golden });
});

test("a time limit ends a hung engine, and a partial run can still fail", async () => {
  const folder = scratch();
  const limit = new AbortController();
  const plant = [...inCodeCase("hang"), { kind: "gain", layer: 0, module: "mlp", by: 2 }];
  const running = capture({ ...target({ plant }), replay: golden, out: join(folder, "run"), signal: limit.signal });
  await untilStopped(folder);
  limit.abort(new DOMException("", "TimeoutError"));
  await expect(running).rejects.toThrow(/after entering layer 1 mlp: the time limit passed/);
  expect(processesWith(marker)).toEqual([]);
  expect((await compare({ golden, candidate: join(folder, "run") })).origin).toMatchObject({ layer: 0, site: "mlp" });
  expect(await replayInto(scratch(), {}, "--timeout", "0.5")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("the time limit passed"),
  });
});

test("a time limit that passes during the controls keeps the golden", async () => {
  const limit = new AbortController();
  const onProgress = (status) => status.startsWith("control") && limit.abort(new DOMException("", "TimeoutError"));
  const settings = { ...target({ backend: "transformers" }), suite: "smoke", steps: 2, controls: 2, onProgress };
  const { path, manifest } = await capture({ ...settings, out: join(scratch(), "golden"), signal: limit.signal });
  expect(manifest.notes).toEqual(Array(2).fill(expect.stringMatching(/did not run: the time limit passed/)));
  expect((await compare({ golden: path, candidate: path })).verdict).toBe("pass");
});

test.skipIf(!canMount)("a full disk leaves no process and no run", async () => {
  const script = 'goldens capture --out disk/run --replay "$@"; echo "exit $?"; ls -A disk';
  const { stdout, stderr } = await besideDisk("100k", script, golden, ...flagsOf(target()));
  expect(stderr).toMatch(/cannot write .*run.*no space left on device/);
  expect(stdout).toBe("exit 2\nrun.log");
  expect(processesWith(marker)).toEqual([]);
});

test("rows that cannot be mapped are an error that names the block", async () => {
  const { stderr } = await replayInto(scratch(), { plant: [{ kind: "extra-rows", layer: 2, module: "mlp" }] });
  expect(stderr).toMatch(/cannot record layer 2 mlp: it saw \d+ rows in a step of \d+/);
});

test("a bad argument shows vLLM's own line, and secrets stay out of the log", async () => {
  const folder = scratch();
  const secret = "correct-horse-battery";
  const { exitCode, stderr } = await replayInto(folder, {
    engine: { kv_cache_dtype: secret },
    env: { MY_API_KEY: secret },
  });
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/stopped while loading .*(cache_dtype|\[hidden\])/s)]);
  expect(stderr + readFileSync(join(folder, "run.log"), "utf8")).not.toContain(secret);
});

test("an interpreter that is missing, or lacks vLLM, is named", async () => {
  expect((await replayInto(scratch(), { python: "no-such-python" })).stderr).toMatch(/cannot start no-such-python/);
  const bare = scratch();
  await execa("python3", ["-m", "venv", "--without-pip", bare]);
  expect((await replayInto(scratch(), { python: join(bare, "bin/python") })).stderr).toMatch(
    /No module named .*\nPoint --python/,
  );
});
