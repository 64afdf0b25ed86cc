import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { ResolvedTarget } from "../../../harness/config/resolve-target.ts";
import { isCredential, withheld } from "../../../harness/secrets.ts";
import { assignments, type Command, words } from "../../launch/command.ts";
import type { Job } from "../job/schema.ts";
import { nodeCount } from "../job/shape.ts";

export interface Node {
  name: string;
  address: string;
}

export interface Allocation {
  jobId: string;
  nodes: Node[];
}

interface Placement {
  nodes: Node[];
  /** Starts this many MPI tasks across the nodes. */
  tasks?: number;
}

/** Where a job runs: on one machine, or in a Slurm allocation. */
export interface Site {
  allocation?: Allocation;
  nodes: Node[];
  /** The address that servers listen on. */
  bind: string;
  /** The output folder and the model, as the processes see them. */
  out: string;
  model: string;
  /** By default on the first node. */
  place(command: Command, placement?: Placement): Command;
}

export function logPath(out: string, name: string): string {
  return join(out, "logs", `${name}.log`);
}

export function siteOf(job: Job, target: ResolvedTarget, out: string, allocation?: Allocation): Site {
  const model = (job.model.path ?? target.model)!;
  if (!allocation) {
    const nodes = Array.from({ length: nodeCount(job) }, () => ({ name: "local", address: job.host }));
    return { nodes, bind: job.host, out, model, place: (command) => command };
  }
  const { container } = job.model;
  const mountsModel = container !== undefined && isAbsolute(model) && existsSync(model);
  const mounts = [`${out}:/logs`, ...(mountsModel ? [`${model}:/model`] : []), ...(job.slurm?.mounts ?? [])];
  const inContainer =
    container !== undefined &&
    words`--container-image ${container} --no-container-entrypoint --no-container-mount-home --container-mounts ${mounts.join(",")}`;
  const given = [target, ...Object.values(job.workers)].map(({ env }) => ({ env }));
  // By value, since a client gets the server's key under another name.
  const secrets = new Set(withheld(given, target.reveal).map(([, value]) => value));
  // On one node, nothing has to be reachable from the network.
  const alone = allocation.nodes.length === 1;
  return {
    allocation,
    nodes: allocation.nodes.map((node) => (alone ? { ...node, address: job.host } : node)),
    bind: alone ? job.host : "0.0.0.0",
    out: container ? "/logs" : out,
    model: mountsModel ? "/model" : model,
    place(command, { nodes, tasks } = { nodes: allocation.nodes.slice(0, 1) }) {
      // Secrets go by inheritance alone: arguments show in `ps`, and in Slurm's records.
      const variables = Object.entries(command.env);
      const open = Object.fromEntries(variables.filter(([, value]) => !secrets.has(value)));
      const secret = variables.filter(([, value]) => secrets.has(value));
      // An image may set the same name, unless that is a credential's.
      const kept = container ? secret.filter((variable) => !isCredential(variable)).map(([name]) => name) : [];
      // No --output: what comes back through srun has its secrets hidden before it is logged.
      const argv = words`srun --jobid ${allocation.jobId} --overlap --nodes ${nodes.length} --ntasks ${tasks ?? 1}
        --nodelist ${nodes.map(({ name }) => name).join(",")}
        ${tasks !== undefined && words`--ntasks-per-node ${tasks / nodes.length} --mpi pmix --oversubscribe --kill-on-bad-exit`}
        ${inContainer} ${kept.length > 0 && `--container-env=${kept}`}`;
      // Slurm and container images both overwrite inherited variables, such as CUDA_VISIBLE_DEVICES.
      return {
        ...command,
        argv: [...argv, "env", ...assignments(open), ...command.argv],
        env: Object.fromEntries(secret),
      };
    },
  };
}
