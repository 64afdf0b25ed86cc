import { existsSync } from "node:fs";
import { configuredPath, type ResolvedTarget } from "../../harness/config/resolve-target.ts";
import type { Config } from "../../harness/config/schema.ts";
import { GoldensError } from "../../harness/errors.ts";
import type { JobOptions } from "../../harness/job.ts";
import { claimFolder } from "../launch/folder.ts";
import { checkSettings, overlay } from "../launch/settings.ts";
import { jobProblems } from "./job/rules.ts";
import { type Job, type JobInput, jobSchema } from "./job/schema.ts";
import { modesOf, nodeCount, phaseOf, profilesBySteps } from "./job/shape.ts";
import { type Order, type Plan, planJob } from "./plan/plan.ts";
import type { ServeResult } from "./run/results.ts";
import { runPlan } from "./run/run-plan.ts";
import { awaitJob, submit } from "./slurm/submit.ts";

export interface JobOverrides {
  /** Settings that go over the config's `bench.serve`. */
  job?: JobInput;
  /** A step window for every phase that the job has. */
  window?: { start_step?: number; stop_step?: number };
}

/** Checks the configured job with its overrides, and reports all that is wrong with it at once. */
export function orderJob(
  config: Config,
  target: ResolvedTarget,
  out: string,
  { job: overrides = {}, window }: JobOverrides = {},
): Order {
  let given = overlay(config.bench?.serve ?? {}, overrides);
  if (window) {
    const modes = modesOf(jobSchema.safeParse({ resources: given.resources }).data ?? jobSchema.parse({}));
    given = overlay(given, { profiling: Object.fromEntries(modes.map((mode) => [phaseOf[mode], window])) });
  }
  const local = (path: string) => configuredPath(config, target.launch, path);
  const missingFiles = ({ benchmark: { type, client, dataset_name, dataset_path }, model }: Job) =>
    Object.entries({
      client: type === "sa-bench" && client,
      dataset_path: dataset_name === "custom" && dataset_path,
    }).flatMap(([name, path]) =>
      path && !model.container && target.launch.length === 0 && !existsSync(local(path))
        ? `benchmark.${name} is not a file on this machine: ${path}`
        : [],
    );
  // Choosing `manual` sets aside the traffic in the config, but not what the flags ask for.
  const traffic = Object(given.benchmark).type === "manual" ? overrides.benchmark : given.benchmark;
  const unusedTraffic = ({ benchmark: { type } }: Job) =>
    ["isl", "osl", "concurrencies"]
      .filter((name) => type === "manual" && Object(traffic)[name] !== undefined)
      .map((name) => `benchmark.${name} does nothing without a runner: add --runner vllm-bench, or set benchmark.type`);
  const unusedWindow = (job: Job) =>
    (window?.start_step ?? window?.stop_step) !== undefined && !profilesBySteps(job)
      ? ["a window of steps does nothing without a profiler that counts them: add --profile torch or --profile nsys"]
      : [];
  const job = checkSettings("bench.serve", jobSchema, given, (job) => [
    ...jobProblems(job, target),
    ...missingFiles(job),
    ...unusedTraffic(job),
    ...unusedWindow(job),
  ]);
  const { model, benchmark } = job;
  job.model = { ...model, path: model.path && local(model.path) };
  job.benchmark = {
    ...benchmark,
    client: local(benchmark.client),
    dataset_path: benchmark.dataset_path && local(benchmark.dataset_path),
  };
  return { job, target, out };
}

/** The plan without running it. Slurm has yet to name the job and its nodes, so placeholders stand for them. */
export function previewJob(order: Order): Plan {
  const nodes = Array.from({ length: nodeCount(order.job) }, (_, index) => ({
    name: `NODE${index}`,
    address: `NODE${index}`,
  }));
  return planJob(order, order.job.slurm && { jobId: "JOB", nodes });
}

export async function submitJob(order: Order): Promise<string> {
  if (!order.job.slurm) throw new GoldensError("only a Slurm job can be left to run: add --slurm");
  previewJob(order);
  await claimFolder(order.out, ["logs"]);
  return submit(order);
}

export async function serve(order: Order, options: JobOptions): Promise<ServeResult> {
  if (order.job.slurm) {
    const jobId = await submitJob(order);
    options.onNotice?.(`submitted Slurm job ${jobId}`);
    return awaitJob(jobId, order.out, options);
  }
  const plan = planJob(order);
  await claimFolder(order.out, ["logs"]);
  return runPlan(plan, options);
}
