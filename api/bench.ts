import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { resolveTarget, type TargetOptions } from "../harness/config/resolve-target.ts";
import type { JobOptions } from "../harness/job.ts";
import { type AllReduceResult, runAllReduce } from "../profile/allreduce/allreduce.ts";
import { type AllReduceInput, allReduceSettings } from "../profile/allreduce/settings.ts";
import { outputFolder } from "../profile/launch/folder.ts";
import type { Order, Plan } from "../profile/serve/plan/plan.ts";
import type { ServeResult } from "../profile/serve/run/results.ts";
import { type JobOverrides, orderJob, previewJob, serve, submitJob } from "../profile/serve/serve.ts";

export type { AllReduceResult, Plan, ServeResult };

interface BenchOptions extends Omit<TargetOptions, "backend">, ConfigOption, JobOptions {
  /** A new or empty folder (default: one under `.goldens/bench`). */
  out?: string;
}

export interface BenchServeOptions extends BenchOptions, JobOverrides {}

export interface BenchAllReduceOptions extends BenchOptions {
  /** Settings that go over the config's `bench.allreduce`. */
  settings?: AllReduceInput;
}

/** Starts the servers, runs the benchmark and its profilers, and ends everything. */
export async function benchServe(options: BenchServeOptions = {}): Promise<ServeResult> {
  return serve(await orderOf(options), options);
}

/** What `benchServe` would do. Nothing is started or written. */
export async function planBenchServe(options: BenchServeOptions = {}): Promise<Plan> {
  return previewJob(await orderOf(options));
}

/** Submits `benchServe` as a Slurm job, and does not wait for it. */
export async function submitBenchServe(options: BenchServeOptions = {}): Promise<{ jobId: string; out: string }> {
  const order = await orderOf(options);
  return { jobId: await submitJob(order), out: order.out };
}

/** Times vLLM's tensor-parallel all-reduce, and checks its sums. */
export async function benchAllReduce(options: BenchAllReduceOptions = {}): Promise<AllReduceResult> {
  const config = await loadConfig(options);
  const target = resolveTarget(config, options);
  const settings = allReduceSettings(config, target, options.settings);
  return runAllReduce(target, settings, outputFolder(options.out, config.folder, "allreduce"), options);
}

async function orderOf(options: BenchServeOptions): Promise<Order> {
  const config = await loadConfig(options);
  const job = { ...options.job, model: { path: options.model, ...options.job?.model } };
  const out = outputFolder(options.out, config.folder, "serve");
  return orderJob(config, resolveTarget(config, options), out, { job, window: options.window });
}
