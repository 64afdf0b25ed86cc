import { join } from "node:path";
import type { ResolvedTarget } from "../harness/config/resolve-target.ts";
import type { Config } from "../harness/config/schema.ts";
import { GoldensError } from "../harness/errors.ts";
import type { JobOptions } from "../harness/job.ts";
import { type AllReduceResult, runAllReduce } from "./allreduce/allreduce.ts";
import { allReduceSettings } from "./allreduce/settings.ts";
import type { ServeResult } from "./serve/run/results.ts";
import { orderJob, serve } from "./serve/serve.ts";

export interface Metric {
  name: string;
  value: number;
  unit: string;
  better: "higher" | "lower";
}

interface BenchmarksOptions extends JobOptions {
  config: Config;
  target: ResolvedTarget;
  /** Gets a folder for each benchmark: `serve` and `allreduce`. */
  out: string;
}

/** Runs the benchmarks that the config has, after checking the settings of both. */
export async function runBenchmarks({ config, target, out, ...options }: BenchmarksOptions): Promise<Metric[]> {
  const order = config.bench?.serve && orderJob(config, target, join(out, "serve"));
  const settings = config.bench?.allreduce && allReduceSettings(config, target);
  if (order?.job.benchmark.type === "manual")
    throw new GoldensError(
      "bench.serve has no benchmark.type, so it would wait for requests for ever. Choose a runner.",
    );
  const metrics = order ? serveMetrics(await serve(order, options)) : [];
  if (!settings) return metrics;
  const result = await runAllReduce(target, settings, join(out, "allreduce"), options);
  if (result.verdict === "fail") throw new GoldensError(`the all-reduce gave wrong sums: see ${result.out}`);
  return [...metrics, ...allReduceMetrics(result)];
}

/** Means and deviations are left out: they say little that the median and the tail do not, and each is one more alarm. */
function serveMetrics({ workload, rounds }: ServeResult): Metric[] {
  const load = workload.replace(/^isl_(\d+)_osl_/, "isl$1_osl");
  return rounds.flatMap(({ concurrency, figures }) =>
    Object.entries(figures).flatMap(([figure, value]): Metric[] => {
      const name = `serve/${load}_c${concurrency}/${figure}`;
      if (/^(median|p99)_/.test(figure)) return [{ name, value, unit: "ms", better: "lower" }];
      const unit = figure === "request_throughput" ? "req/s" : "tok/s";
      return figure.endsWith("_throughput") ? [{ name, value, unit, better: "higher" }] : [];
    }),
  );
}

function allReduceMetrics({ settings, sizes }: AllReduceResult): Metric[] {
  return sizes.flatMap(({ tokens, latencyUs, busBandwidth }): Metric[] => {
    const prefix = `allreduce/tp${settings.tp}_tokens${tokens}`;
    return [
      { name: `${prefix}/latency_us`, value: latencyUs, unit: "µs", better: "lower" },
      { name: `${prefix}/bus_bandwidth_gbps`, value: busBandwidth, unit: "GB/s", better: "higher" },
    ];
  });
}
