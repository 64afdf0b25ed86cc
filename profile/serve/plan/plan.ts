import type { ResolvedTarget } from "../../../harness/config/resolve-target.ts";
import { surveyCommand } from "../../launch/survey.ts";
import type { Job } from "../job/schema.ts";
import { modesOf } from "../job/shape.ts";
import type { Context } from "./context.ts";
import { frontendServers, serviceServers } from "./frontends.ts";
import { layOut, urlOf } from "./layout.ts";
import { expectedProfiles, profilingCalls } from "./profiling.ts";
import { planRounds } from "./runners.ts";
import { type Allocation, siteOf } from "./site.ts";
import { engineOf, workerServers } from "./workers.ts";

/** A checked job, and where it runs and writes. */
export interface Order {
  job: Job;
  target: ResolvedTarget;
  out: string;
}

/** All that a job will do, as data. */
export type Plan = ReturnType<typeof planJob>;

export function planJob(order: Order, allocation?: Allocation) {
  const { job, target, out } = order;
  const site = siteOf(job, target, out, allocation);
  const [servedName = site.model] = [engineOf(job, target, modesOf(job)[0]!).served_model_name ?? []]
    .flat()
    .map(String);
  // Slurm numbers a step's GPUs afresh, and another machine has variables of its own.
  const inherited =
    allocation || target.launch.length > 0 ? { SRTCTL_NSYS_BIN: process.env.SRTCTL_NSYS_BIN } : process.env;
  const context: Context = {
    job,
    target,
    site,
    workers: layOut(job, site),
    servedName,
    environment: { ...inherited, ...target.env },
  };
  const workers = context.workers.flatMap((worker) => workerServers(context, worker));
  const survey = surveyCommand(target.python, target.env, job.backend === "vllm" ? { engine: "vllm" } : {});
  const url = urlOf(site.nodes[0]!, job.port);
  return {
    ...order,
    allocation,
    survey: site.place(survey),
    /** Each stage starts when the one before it is healthy. */
    stages: [serviceServers(context), workers, frontendServers(context)].filter((stage) => stage.length > 0),
    /** Where requests go, and one that must succeed before any traffic. */
    url,
    probe: { url: `${url}/v1/completions`, body: { model: servedName, prompt: "Hello", max_tokens: 2 } },
    startProfiling: profilingCalls(context, "start"),
    rounds: planRounds(context),
    stopProfiling: profilingCalls(context, "stop"),
    profiles: expectedProfiles(context),
  };
}
