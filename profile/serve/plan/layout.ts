import type { Job } from "../job/schema.ts";
import { frontendOf, type Mode, poolsOf, portsPerWorker } from "../job/shape.ts";
import type { Node, Site } from "./site.ts";

export interface Worker {
  mode: Mode;
  /** Counts within the mode. */
  index: number;
  /** The first node leads. */
  nodes: Node[];
  /** Which of each node's GPUs it gets. */
  gpus: number[];
  /** Whether other workers run on its nodes, so that it has to be confined to its GPUs. */
  sharesNodes: boolean;
  /** `transfer` comes last in the block, because NIXL adds the data-parallel rank to it. */
  ports: { http: number; system: number; rendezvous: number; transfer: number };
}

/** Whether a lone worker takes the requests itself. */
export function isDirect(job: Job): boolean {
  return frontendOf(job) !== "dynamo" && poolsOf(job).flatMap(({ workers }) => workers).length === 1;
}

/** Shares out nodes, GPUs and ports. Outside Slurm, the nodes are consecutive sets of one machine's GPUs. */
export function layOut(job: Job, site: Site): Worker[] {
  const perNode = job.resources.gpus_per_node;
  const pools = poolsOf(job);
  const workers: Worker[] = [];
  let firstNode = 0;
  for (const { nodes, workers: modes } of pools) {
    const span = Math.max(1, nodes / modes.length);
    const neighbours = Math.max(1, modes.length / nodes);
    for (const [place, mode] of modes.entries()) {
      const node = firstNode + Math.floor(place / neighbours) * span;
      const firstGpu = (site.allocation ? 0 : node * perNode) + ((place % neighbours) * perNode) / neighbours;
      const port = job.port + (workers.length + 1) * portsPerWorker;
      workers.push({
        mode,
        index: place - modes.indexOf(mode),
        nodes: site.nodes.slice(node, node + (site.allocation ? span : 1)),
        gpus: Array.from({ length: (perNode / neighbours) * (site.allocation ? 1 : span) }, (_, gpu) => firstGpu + gpu),
        sharesNodes: site.allocation ? neighbours > 1 : pools.length > 1 || modes.length > 1,
        ports: { http: isDirect(job) ? job.port : port, system: port + 1, rendezvous: port + 2, transfer: port + 3 },
      });
    }
    firstNode += nodes;
  }
  return workers;
}

export function workerName({ mode, index }: Worker, node: Node): string {
  return `${node.name}_${mode}_w${index}`;
}

export function urlOf({ address }: Node, port: number): string {
  return `http://${address.includes(":") ? `[${address}]` : address}:${port}`;
}

/** The port on which a worker reports its health and takes profiling calls. */
export function controlPort(job: Job, { ports }: Worker): number {
  return frontendOf(job) === "dynamo" ? ports.system : ports.http;
}

export function gpuCount(workers: Worker[], mode?: Mode): number {
  return workers.reduce((total, it) => total + (mode && it.mode !== mode ? 0 : it.gpus.length * it.nodes.length), 0);
}
