import { expect, test } from "vitest";
import { analyse, cpu, decodeSteps, kernel, launch } from "../../support/traces.ts";

const busy = (us) => [kernel("gemm", 0, us - 10), kernel("gemm", 990, 10)];
const part = (name, us) => [kernel(name, 0, us), kernel("gemm", us, 1000 - us)];
const tiny = (count) => Array.from({ length: count }, (_, at) => kernel(`k${at}`, at * 2, 2));
const also = (...events) => [kernel("gemm", 0, 10), ...events];

test.each([
  ["low-utilisation", "medium", busy(890), busy(900)],
  ["low-utilisation", "high", busy(790), busy(950)],
  ["launch-stalls", "high", also(launch("hipGraphLaunch", 0, 5000, [])), also(launch("hipGraphLaunch", 0, 4999, []))],
  ["deepep-dispatch", "high", part("deep_ep::dispatch", 151), part("deep_ep::dispatch", 150)],
  ["communication", "high", part("cross_device_reduce", 151), part("cross_device_reduce", 150)],
  ["moe-routing", "medium", part("topk", 51), part("topk", 50)],
  [
    "cpu-copies",
    "medium",
    also(cpu("cpu_op", "aten::copy_", 0, 100_001)),
    also(cpu("cpu_op", "aten::copy_", 0, 100_000)),
  ],
  ["tiny-kernels", "low", tiny(6), tiny(5)],
])("%s (%s) fires past its limit, and not before", async (id, severity, past, before) => {
  const find = async (events) => (await analyse(events, { topN: 1 })).findings.find((finding) => finding.id === id);
  expect(await find(past)).toMatchObject({ severity });
  expect(await find(before)).toBeUndefined();
});

test("findings are ranked, and quote this trace's kernels and pace", async () => {
  const { findings } = await analyse(decodeSteps(3, { my_gemm: 400, my_topk: 100 }));
  expect(findings.map(({ id }) => id)).toEqual(["low-utilisation", "moe-routing", "general"]);
  expect(findings[1].advice).toContain("my_topk (3 calls of 100 µs)");
  expect(findings[2].summary).toContain("A decode step takes 1 ms, or 32000 tokens/s");
});

test("idle time is doubted where graphs left no kernels in the trace", async () => {
  const { findings, notes } = await analyse([busy(100), launch("cudaGraphLaunch", 50, 5, [])]);
  expect(findings[0].advice).toContain("may be busier than this");
  expect(notes).toContainEqual(expect.stringContaining("1 graph launch without kernels"));
});
