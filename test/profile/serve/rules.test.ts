import { expect, test } from "vitest";
import { order, traffic, twoPhases } from "../../support/bench.ts";

const split = { resources: twoPhases };
const both = { prefill: {}, decode: {} };
const sglang = (settings) => ({ benchmark: { ...traffic, type: "sglang-bench", ...settings } });

test.each([
  [{ benchmark: { type: "profiling" } }, "Unknown benchmark type: profiling. Available: manual, vllm-bench"],
  [{ ...split, profiling: { type: "torch", prefill: {} } }, "requires both profiling.prefill and profiling.decode"],
  [{ profiling: { type: "nsys" } }, "requires profiling.aggregated to be set"],
  [{ ...split, profiling: { type: "nsys", ...both, aggregated: {} } }, "profiling.aggregated is not allowed"],
  [{ profiling: { type: "torch", aggregated: {}, decode: {} } }, "profiling.prefill/decode are not allowed"],
  [{ resources: { prefill_nodes: 1, prefill_workers: 1 } }, "prefill_workers and decode_workers to be > 0"],
  [{ resources: { decode_nodes: 1 } }, "prefill_workers and decode_workers to be > 0"],
  [{ resources: { agg_workers: 0 } }, "agg_workers to be > 0"],
  [{ resources: { ...twoPhases, agg_nodes: 1 } }, "cannot also have agg_nodes"],
  [{ resources: { agg_workers: 3 } }, "1 × 4 GPUs do not divide evenly among 3 workers"],
  [{ backend: "trtllm", profiling: { type: "torch", aggregated: {} } }, "use nsys instead"],
  [
    { profiling: { type: "nsys-time", delay_secs: 5 } },
    "profiling.delay_secs and profiling.duration_secs are required",
  ],
  [
    { workers: { aggregated: { engine: { "profiler-config": {} } } }, profiling: { type: "nsys", aggregated: {} } },
    "derived automatically",
  ],
  [
    { profiling: { type: "torch", aggregated: { start_step: 50 } } },
    "stop_step (50) must be above its start_step (50)",
  ],
  [sglang({ isl: undefined }), "benchmark.isl is required for sglang-bench"],
  [sglang({ osl: undefined }), "benchmark.osl is required for sglang-bench"],
  [sglang({ concurrencies: undefined }), "benchmark.concurrencies is required for sglang-bench"],
  [sglang({ isl: 0 }), "benchmark.isl: must be positive"],
  [sglang({ osl: -1 }), "benchmark.osl: must be positive"],
  [sglang({ concurrencies: "1x0" }), "benchmark.concurrencies.1: must be positive"],
  [sglang({ concurrencies: [] }), "benchmark.concurrencies: must not be empty"],
  [sglang({ req_rate: 0 }), "benchmark.req_rate: must be positive"],
  [sglang({ dataset_name: "custom" }), "must be random for sglang-bench"],
  [{ benchmark: { type: "sa-bench" } }, "benchmark.isl is required for sa-bench"],
  [{ benchmark: { type: "sa-bench", dataset_name: "custom" } }, "benchmark.dataset_path is required for sa-bench"],
  [
    { benchmark: { ...traffic, type: "sa-bench", client: "gone.py" } },
    "benchmark.client is not a file on this machine",
  ],
  [{ benchmark: { isl: 8 } }, "benchmark.isl does nothing without a runner"],
  [{ benchmark: { concurrencies: "1x2" } }, "benchmark.concurrencies does nothing without a runner"],
  ...[1024, "1K"].map((limit) => [
    { benchmark: { ...traffic, isl: 1000, osl: 25 }, workers: { aggregated: { engine: { "max-model-len": limit } } } },
    "isl + osl is 1025, beyond engine.max_model_len (1024)",
  ]),
  [{ frontend: "sglangrouter" }, "frontend sglang cannot serve the vllm backend"],
  [{ model: { container: "image" } }, "model.container needs slurm"],
  [{ workers: { decode: {} } }, "workers.decode is set, but the job has no such workers"],
  [{ workers: { aggregated: { engine: { port: 1 } } } }, "engine.port is derived automatically"],
  [{ workers: { aggregated: { engine: { hf_token: "x" } } } }, "engine.hf_token would show in process lists"],
  [{ name: "a\n#SBATCH --x" }, "name: must be one line"],
  [{ slurm: { time: 90, directives: { "a b": 1 } } }, "slurm.directives"],
])("%j is refused: %s", (job, message) => {
  expect(() => order(job)).toThrow(message);
});

test("problems of shape and of sense come in one message, each once", () => {
  const job = { prot: 1, benchmark: { type: "sglang-bench", isl: "long" }, profiling: { type: "torch" } };
  const lines = (() => {
    try {
      order(job);
    } catch (error) {
      return error.message.split("\n  ");
    }
  })();
  expect(lines).toEqual([
    "bench.serve is not valid:",
    expect.stringContaining("benchmark.isl: "),
    expect.stringContaining('"prot"'),
    "an aggregated job requires profiling.aggregated to be set",
    "benchmark.osl is required for sglang-bench",
    "benchmark.concurrencies is required for sglang-bench",
  ]);
});

test("a job needs no settings", () => {
  expect(order({}).job).toMatchObject({
    benchmark: { type: "manual", req_rate: "inf" },
    profiling: { type: "none", benchmark_duration_secs: 300 },
    resources: { gpus_per_node: 4 },
    port: 8000,
  });
});

test.each([[[1, 2]], ["1x2"], ["1, 2"], [[1, 2, 2]]])("concurrencies may be written %j", (concurrencies) => {
  expect(order({ benchmark: { ...traffic, concurrencies } }).job.benchmark.concurrencies).toEqual([1, 2]);
});

test("phases are not judged while profiling is off, or timed", () => {
  expect(order({ profiling: both }).job.profiling.type).toBe("none");
  expect(order({ profiling: { type: "nsys-time", delay_secs: 0, duration_secs: 1 } }).job.profiling.delay_secs).toBe(0);
});
