import { expect, test } from "vitest";
import { planJob } from "../../../profile/serve/plan/plan.ts";
import { previewJob } from "../../../profile/serve/serve.ts";
import { order, traffic, twoPhases } from "../../support/bench.ts";

const plan = (job, target = {}) => previewJob(order(job, target));
const workers = (job, target = {}) =>
  plan(job, target)
    .stages.flat()
    .filter(({ name }) => /_w\d/.test(name));
const prefix = (job, target = {}) => /\S*nsys profile .*? -o \S+/.exec(workers(job, target)[0].argv.join(" "))?.[0];
const steps = { aggregated: { start_step: 10, stop_step: 30 } };
const nsys = { type: "nsys", ...steps, extra_nsys_args: ["--stats=true"] };
const timed = { type: "nsys-time", delay_secs: 60, duration_secs: 5, extra_nsys_args: ["--stats=true"] };
const resources = { gpus_per_node: 2 };
const report = "-o /out/profiles/agg/local_agg_w0_profile_gpu0-1";
const inSlurm = { slurm: {}, model: { container: "image" } };

test.each([
  ["vllm", "vllm", ""],
  ["sglang", "sglangrouter", ""],
  ["vllm", "dynamo", "--trace-fork-before-exec=true "],
  ["sglang", "dynamo", "--trace-fork-before-exec=true "],
])("the nsys prefixes of %s behind %s", (backend, frontend, fork) => {
  const common = "nsys profile -t cuda,nvtx --cuda-graph-trace=node";
  expect(prefix({ backend, frontend, resources, profiling: nsys })).toBe(
    `${common} -c cudaProfilerApi --capture-range-end stop --force-overwrite true --stats=true ${fork}${report}`,
  );
  expect(prefix({ backend, frontend, resources, profiling: timed })).toBe(
    `${common} --force-overwrite true --delay 60 --duration 5 --stats=true ${fork}${report}`,
  );
});

test.each([
  [nsys, "-c cudaProfilerApi --capture-range-end stop"],
  [timed, "--delay 60 --duration 5"],
])("the nsys prefix of TRT-LLM under MPI, which needs no calls", (profiling, window) => {
  const job = { backend: "trtllm", profiling, ...inSlurm };
  expect(prefix(job)).toBe(
    `nsys profile -t cuda,nvtx,ucx --sample=none --cuda-graph-trace=node ${window} --stats=true --kill none --wait all ` +
      "--force-overwrite true -o /logs/profiles/agg/NODE0_agg_w0_profile_rank%q{SLURM_PROCID}",
  );
  expect(plan(job)).toMatchObject({ startProfiling: [], stopProfiling: [] });
});

test("torch and none have no prefix, and SRTCTL_NSYS_BIN names nsys", () => {
  expect(prefix({ profiling: { type: "torch", ...steps } })).toBeUndefined();
  expect(prefix({})).toBeUndefined();
  expect(prefix({ profiling: nsys }, { env: { SRTCTL_NSYS_BIN: "/opt/nsys" } })).toMatch(/^\/opt\/nsys profile/);
});

test("a worker's environment holds its own phase", () => {
  const phases = { prefill: { start_step: 1, stop_step: 3 }, decode: { stop_step: 9 } };
  const envs = (profiling) =>
    workers({ backend: "sglang", resources: { ...twoPhases, gpus_per_node: 0 }, profiling }).map(({ env }) => env);
  const prefill = { PROFILING_MODE: "prefill", PROFILE_PREFILL_START_STEP: "1", PROFILE_PREFILL_STOP_STEP: "3" };
  expect(envs({ type: "torch", ...phases })).toEqual([
    { ...prefill, PROFILE_TYPE: "torch", SGLANG_TORCH_PROFILER_DIR: "/out/profiles/prefill" },
    {
      PROFILING_MODE: "decode",
      PROFILE_TYPE: "torch",
      PROFILE_DECODE_STOP_STEP: "9",
      SGLANG_TORCH_PROFILER_DIR: "/out/profiles/decode",
    },
  ]);
  expect(envs({ type: "nsys", ...phases })[0]).toEqual({
    ...prefill,
    PROFILE_TYPE: "nsys",
    TLLM_PROFILE_START_STOP: "1-3",
    TLLM_LLMAPI_ENABLE_NVTX: "1",
  });
  expect(envs(timed)[1]).toEqual({
    PROFILING_MODE: "decode",
    PROFILE_TYPE: "nsys-time",
    PROFILE_BENCHMARK_DURATION_SECS: "300",
  });
  expect(envs({ type: "none", ...phases })).toEqual([{}, {}]);
});

test("the benchmark's environment lists every phase and leader", () => {
  const profiling = { type: "torch", prefill: { start_step: 1 }, decode: { stop_step: 9 } };
  const job = { resources: { ...twoPhases, decode_workers: 2 }, benchmark: traffic };
  expect(plan({ ...job, profiling }).rounds[0].measure.env).toEqual({
    PROFILE_TYPE: "torch",
    PROFILE_OUTPUT_DIR: "/out/profiles",
    PROFILE_PREFILL_START_STEP: "1",
    PROFILE_PREFILL_ENDPOINTS: "127.0.0.1:8020",
    PROFILE_PREFILL_IPS: "127.0.0.1",
    PROFILE_DECODE_STOP_STEP: "9",
    PROFILE_DECODE_ENDPOINTS: "127.0.0.1:8040,127.0.0.1:8060",
    PROFILE_DECODE_IPS: "127.0.0.1,127.0.0.1",
    BENCH_MODEL_NAME: "org/model",
    HEAD_NODE: "127.0.0.1",
    HEAD_PORT: "8000",
  });
  expect(plan(job).rounds[0].measure.env).toEqual({});
});

test.each([
  ["torch", "sglang", ["CPU", "GPU"], "8000"],
  ["nsys", "dynamo", ["CUDA_PROFILER"], "8021/engine"],
])("SGLang starts %s behind %s by a call with a window", (type, frontend, activities, base) => {
  expect(plan({ backend: "sglang", frontend, profiling: { type, ...steps } })).toMatchObject({
    startProfiling: [
      {
        url: `http://127.0.0.1:${base}/start_profile`,
        body: { output_dir: "/out/profiles/agg", start_step: 10, num_steps: 20, activities },
      },
    ],
    stopProfiling: [{ url: `http://127.0.0.1:${base}/stop_profile`, body: {} }],
  });
});

test("vLLM's window is fixed at launch, and its calls have no body", () => {
  const config = (profiling, engine = {}) => JSON.parse(workers({ profiling }, { engine })[0].argv.at(-1));
  expect(config(nsys)).toEqual({ profiler: "cuda", delay_iterations: 10, max_iterations: 20 });
  expect(
    config({ type: "torch", aggregated: {} }, { profiler_config: { torch_profiler_record_shapes: true } }),
  ).toEqual({
    profiler: "torch",
    torch_profiler_dir: "/out/profiles/agg/w0",
    delay_iterations: 0,
    max_iterations: 50,
    ignore_frontend: true,
    torch_profiler_record_shapes: true,
  });
  expect(plan({ profiling: nsys }).startProfiling).toEqual([{ url: "http://127.0.0.1:8000/start_profile" }]);
  expect(plan({ profiling: timed }).startProfiling).toEqual([]);
});

test("only the leader of a worker on several nodes is called", () => {
  const nodes = ["a", "b"].map((name) => ({ name, address: `${name}.test` }));
  const { startProfiling } = planJob(order({ slurm: {}, resources: { agg_nodes: 2 }, profiling: nsys }), {
    jobId: "7",
    nodes,
  });
  expect(startProfiling).toEqual([{ url: "http://a.test:8000/start_profile" }]);
});

test.each(["vllm-bench", "sglang-bench"])("profiling does not change what %s runs", (type) => {
  const argv = (profiling) => plan({ benchmark: { ...traffic, type }, profiling }).rounds[0].measure.argv;
  for (const profiling of [nsys, timed, { type: "torch", ...steps }]) expect(argv(profiling)).toEqual(argv({}));
});
