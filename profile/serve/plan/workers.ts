import type { ResolvedTarget } from "../../../harness/config/resolve-target.ts";
import { GoldensError } from "../../../harness/errors.ts";
import type { Job } from "../job/schema.ts";
import { frontendOf, type Mode, phaseOf } from "../job/shape.ts";
import { backends, type Engine } from "./backends.ts";
import type { Context, Server } from "./context.ts";
import { dynamoEnv } from "./frontends.ts";
import { controlPort, urlOf, type Worker, workerName } from "./layout.ts";
import { nsysPrefix } from "./nsys.ts";
import { workerProfilingEnv } from "./profiling.ts";

export function engineOf(job: Job, target: ResolvedTarget, mode: Mode): Engine {
  const layers = [target.engine, job.workers[phaseOf[mode]]?.engine ?? {}];
  return Object.fromEntries(layers.flatMap(Object.entries).map(([key, value]) => [key.replaceAll("-", "_"), value]));
}

/** One process on each node of a worker, or for TRT-LLM under Slurm one MPI launch across them. */
export function workerServers(context: Context, worker: Worker): Server[] {
  const { job, target, site, servedName } = context;
  const { mode, nodes, gpus, ports } = worker;
  const byMpi = job.backend === "trtllm" && site.allocation !== undefined;
  const engine = { served_model_name: servedName, ...engineOf(job, target, mode) };
  return (byMpi ? nodes.slice(0, 1) : nodes).map((node, rank) => {
    const name = workerName(worker, node);
    const backend = backends[job.backend](context, worker, rank, engine);
    const env = {
      ...target.env,
      ...backend.env,
      ...(frontendOf(job) === "dynamo" && {
        ...dynamoEnv(context),
        DYN_SYSTEM_HOST: site.bind,
        DYN_SYSTEM_PORT: String(ports.system),
      }),
      ...visibleDevices(context, worker),
      ...workerProfilingEnv(context, worker),
      ...job.workers[phaseOf[mode]]?.env,
    };
    const placement = byMpi ? { nodes, tasks: Math.max(1, gpus.length) * nodes.length } : { nodes: [node] };
    return {
      ...site.place({ name, argv: [...nsysPrefix(context, worker, node), ...backend.argv], env }, placement),
      health: rank === 0 ? `${urlOf(node, controlPort(job, worker))}/health` : undefined,
      files: backend.files,
    };
  });
}

/** A worker's GPUs are counted within those that the user has made visible. ROCm reads the same variable. */
function visibleDevices({ environment }: Context, { gpus, sharesNodes }: Worker): Record<string, string> {
  const given = environment.CUDA_VISIBLE_DEVICES;
  if (!sharesNodes || gpus.length === 0 || given === "") return {};
  const devices = gpus.map((gpu) => (given === undefined ? gpu : given.split(",")[gpu]));
  if (devices.includes(undefined))
    throw new GoldensError(
      `bench.serve's resources need more GPUs than CUDA_VISIBLE_DEVICES (${given}) has. Lower gpus_per_node.`,
    );
  return { CUDA_VISIBLE_DEVICES: devices.join(",") };
}
