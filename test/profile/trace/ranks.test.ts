import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { trace } from "../../../api/profile.ts";
import { GoldensError } from "../../../harness/errors.ts";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";
import { kernel, saveTrace } from "../../support/traces.ts";

/** Traces of 100 µs, each busy for as long as given. */
function folderOf(busy: Record<string, number>, header = (_index) => ({})) {
  const folder = scratch();
  for (const [index, [name, us]] of Object.entries(busy).entries()) {
    mkdirSync(join(folder, name, ".."), { recursive: true });
    saveTrace([kernel("gemm", 0, us - 1), kernel("norm", 99, 1)], {
      folder,
      name: `${name}.trace.json`,
      ...header(index),
    });
  }
  return folder;
}
const labels = async (options) => (await trace(options)).ranks.map(({ label }) => label);

test("ranks are matched and sorted as numbers", async () => {
  const path = folderOf({ "17.5-TP-10": 90, "17.5-TP-1": 90, "17.5-TP-2-EP-0": 90 });
  expect(await labels({ path })).toEqual(["TP-1"]);
  expect(await labels({ path, rank: 10 })).toEqual(["TP-10"]);
  expect(await labels({ path, rank: 2, allRanks: true })).toEqual(["TP-2-EP-0", "TP-1", "TP-10"]);
  await expect(trace({ path, rank: 0 })).rejects.toThrow("has no trace of rank 0 (it has 1-2, 10)");
});

test("vLLM's front end and other JSON files are no ranks", async () => {
  const path = folderOf({ "host_1.async_llm.1712345678901.pt": 1, "w0/dp0_tp1_rank1.1712345678901.pt": 90 });
  writeFileSync(join(path, "result.json"), "{}");
  expect(await labels({ path, allRanks: true })).toEqual(["w0/dp0_tp1_rank1"]);
  await expect(trace({ path: scratch() })).rejects.toThrow("has no traces");
});

test("a rank that no name gives comes from the header", async () => {
  const path = folderOf({ a: 90, b: 90 }, (index) => ({ distributedInfo: { rank: 5 - index } }));
  expect(await labels({ path, rank: 4 })).toEqual(["b"]);
});

test("imbalance is over 5 points, judged within each capture", async () => {
  const path = folderOf({ "1-TP-0-DECODE": 90, "1-TP-1-DECODE": 84, "1-TP-0-EXTEND": 50, "1-TP-1-EXTEND": 46 });
  expect((await trace({ path, allRanks: true })).balance).toMatchObject([
    { set: "DECODE", imbalanced: true, idlest: "TP-1-DECODE", heaviest: "TP-0-DECODE" },
    { set: "EXTEND", imbalanced: false },
  ]);
});

test("a cut rank is named, also from a thread", async () => {
  const path = folderOf({ rank0: 90 });
  writeFileSync(join(path, "rank1.trace.json"), '{"traceEvents": [');
  const error = await trace({ path, allRanks: true }).catch((error) => error);
  expect([error instanceof GoldensError, error.message]).toEqual([
    true,
    expect.stringContaining("rank1.trace.json is cut short"),
  ]);
});

test("the command honours --top-n and the config's categories, and exits 2 without a trace", async () => {
  const cwd = folderOf({ rank0: 90 });
  writeFileSync(join(cwd, "goldens.yaml"), "trace:\n  categories:\n    - {name: mine, contains: GEMM}\n");
  const { stdout, exitCode } = await goldens(["trace", ".", "--top-n", "1", "--json", "-"], { cwd });
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout).ranks).toMatchObject([
    { gpuBusyUs: 90, gpuSpanUs: 100, commUs: 0, steps: null, topKernels: [{ category: "mine" }] },
  ]);
  expect((await goldens(["trace", "gone"], { cwd })).exitCode).toBe(2);
});
