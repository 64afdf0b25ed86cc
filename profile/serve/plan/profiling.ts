import type { Job } from "../job/schema.ts";
import { frontendOf, type Mode, modesOf, phaseOf, profilesBySteps, windowOf } from "../job/shape.ts";
import type { Call, Context } from "./context.ts";
import { controlPort, urlOf, type Worker } from "./layout.ts";
import { reportStem } from "./nsys.ts";

/** SGLang's workers share a folder. vLLM's file names would not tell one worker's rank 0 from another's. */
function traceFolder(job: Job, { mode, index }: Worker): string {
  return job.backend === "vllm" && job.profiling.type === "torch" ? `profiles/${mode}/w${index}` : `profiles/${mode}`;
}

/** For each worker, how the path of a file that it must write starts. */
export function expectedProfiles({ job, workers }: Context): string[] {
  if (job.profiling.type === "none") return [];
  return workers.map((worker) =>
    job.profiling.type === "torch" ? `${traceFolder(job, worker)}/` : reportStem(worker, worker.nodes[0]!),
  );
}

/** vLLM's window is fixed at launch. The user's other options for the torch profiler are kept. */
export function vllmProfilerConfig({ job, site }: Context, worker: Worker, own: unknown): unknown {
  if (!profilesBySteps(job)) return own;
  const { start, stop } = windowOf(job, worker.mode);
  const window = { delay_iterations: start, max_iterations: stop - start };
  if (job.profiling.type === "nsys") return { profiler: "cuda", ...window };
  const folder = `${site.out}/${traceFolder(job, worker)}`;
  // The front end's profiler knows no window, and would slow every request of the run.
  return {
    ignore_frontend: true,
    ...(typeof own === "object" && own),
    profiler: "torch",
    torch_profiler_dir: folder,
    ...window,
  };
}

export function profilingCalls({ job, site, workers }: Context, action: "start" | "stop"): Call[] {
  if (!profilesBySteps(job) || job.backend === "trtllm") return [];
  const behindDynamo = frontendOf(job) === "dynamo";
  return workers.map((worker) => {
    const url = `${urlOf(worker.nodes[0]!, controlPort(job, worker))}${behindDynamo ? "/engine" : ""}/${action}_profile`;
    if (job.backend === "vllm") return behindDynamo ? { url, body: {} } : { url };
    const { start, stop } = windowOf(job, worker.mode);
    const activities = job.profiling.type === "torch" ? ["CPU", "GPU"] : ["CUDA_PROFILER"];
    const body = {
      output_dir: `${site.out}/${traceFolder(job, worker)}`,
      start_step: start,
      num_steps: stop - start,
      activities,
    };
    return { url, body: action === "start" ? body : {} };
  });
}

function stepVariables({ profiling }: Job, mode: Mode): Record<string, string> {
  const { start_step, stop_step } = profiling[phaseOf[mode]] ?? {};
  const prefix = `PROFILE_${mode.toUpperCase()}`;
  return {
    ...(start_step !== undefined && { [`${prefix}_START_STEP`]: String(start_step) }),
    ...(stop_step !== undefined && { [`${prefix}_STOP_STEP`]: String(stop_step) }),
  };
}

export function workerProfilingEnv({ job, site }: Context, { mode }: Worker): Record<string, string> {
  const { type, benchmark_duration_secs } = job.profiling;
  if (type === "none") return {};
  const { start, stop } = windowOf(job, mode);
  return {
    PROFILING_MODE: mode,
    PROFILE_TYPE: type,
    ...stepVariables(job, mode),
    ...(type === "torch" && { SGLANG_TORCH_PROFILER_DIR: `${site.out}/profiles/${mode}` }),
    ...(type === "nsys" && { TLLM_PROFILE_START_STOP: `${start}-${stop}`, TLLM_LLMAPI_ENABLE_NVTX: "1" }),
    ...(type === "nsys-time" && { PROFILE_BENCHMARK_DURATION_SECS: String(benchmark_duration_secs) }),
  };
}

/** What a client may read to know how the servers are profiled. */
export function clientProfilingEnv({ job, site, workers, servedName }: Context): Record<string, string> {
  if (job.profiling.type === "none") return {};
  const byMode = modesOf(job).map((mode) => {
    const own = workers.filter((worker) => worker.mode === mode);
    const prefix = `PROFILE_${mode.toUpperCase()}`;
    return {
      ...stepVariables(job, mode),
      [`${prefix}_ENDPOINTS`]: own.map((worker) => `${worker.nodes[0]!.address}:${controlPort(job, worker)}`).join(","),
      [`${prefix}_IPS`]: own.map(({ nodes }) => nodes[0]!.address).join(","),
    };
  });
  const head = { BENCH_MODEL_NAME: servedName, HEAD_NODE: site.nodes[0]!.address, HEAD_PORT: String(job.port) };
  return Object.assign(
    { PROFILE_TYPE: job.profiling.type, PROFILE_OUTPUT_DIR: `${site.out}/profiles` },
    ...byMode,
    head,
  );
}
