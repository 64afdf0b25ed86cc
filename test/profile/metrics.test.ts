import { expect, test } from "vitest";
import { loadConfig } from "../../harness/config/load.ts";
import { resolveTarget } from "../../harness/config/resolve-target.ts";
import { runBenchmarks } from "../../profile/metrics.ts";
import { project } from "../support/bench.ts";

async function run(settings) {
  const { options } = await project(settings);
  const config = await loadConfig(options);
  return runBenchmarks({ config, target: resolveTarget(config, {}), out: options.out });
}
const allreduce = { tp: 4, device: "cpu" };

test("both benchmarks give metrics with stable names", async () => {
  expect(await run({ allreduce })).toEqual([
    { name: "serve/isl128_osl32_c2/output_throughput", value: 80, unit: "tok/s", better: "higher" },
    { name: "serve/isl128_osl32_c2/total_token_throughput", value: 400, unit: "tok/s", better: "higher" },
    { name: "serve/isl128_osl32_c2/median_e2el_ms", value: 7, unit: "ms", better: "lower" },
    { name: "allreduce/tp4_tokens8/latency_us", value: 20, unit: "µs", better: "lower" },
    { name: "allreduce/tp4_tokens8/bus_bandwidth_gbps", value: expect.closeTo(2.4576), unit: "GB/s", better: "higher" },
  ]);
  expect(await run({ serve: null })).toEqual([]);
});

test("a job that would never end, and wrong sums, give no metrics", async () => {
  await expect(run({ serve: { benchmark: {} } })).rejects.toThrow("Choose a runner");
  await expect(run({ serve: null, allreduce, env: { FAULT: "sums" } })).rejects.toThrow("wrong sums");
});
