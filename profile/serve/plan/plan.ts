import type { ResolvedTarget } from "../../../harness/config/resolve-target.ts";
import type { Command } from "../../launch/command.ts";
import { surveyCommand } from "../../launch/survey.ts";
import type { Job } from "../job/schema.ts";
import { modesOf } from "../job/shape.ts";
import type { Call, Context, Server } from "./context.ts";
import { frontendServers, serviceServers } from "./frontends.ts";
import { layOut, urlOf } from "./layout.ts";
import { expectedProfiles, profilingCalls } from "./profiling.ts";
import { planRounds, type Round } from "./runners.ts";
import { type Allocation, siteOf } from "./site.ts";
import { engineOf, workerServers } from "./workers.ts";

/** A checked job, and where it runs and writes. */
export interface Order {
  job: Job;
  target: ResolvedTarget;
  out: string;
}

/** All that a job will do, as data. */
export interface Plan extends Order {
  allocation?: Allocation;
  survey: Command;
  /** Each stage starts when the one before it is healthy. */
  stages: Server[][];
  /** Where requests go, and one that must succeed before any traffic. */
  url: string;
  probe: Call;
  startProfiling: Call[];
  rounds: Round[];
  stopProfiling: Call[];
  /** For each worker, how the path of a profile in the output folder must start. */
  profiles: string[];
}

export function planJob(order: Order, allocation?: Allocation): Plan {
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
    survey: site.place(survey, { nodes: site.nodes.slice(0, 1) }),
    stages: [serviceServers(context), workers, frontendServers(context)].filter((stage) => stage.length > 0),
    url,
    probe: { url: `${url}/v1/completions`, body: { model: servedName, prompt: "Hello", max_tokens: 2 } },
    startProfiling: profilingCalls(context, "start"),
    rounds: planRounds(context),
    stopProfiling: profilingCalls(context, "stop"),
    profiles: expectedProfiles(context),
  };
}
