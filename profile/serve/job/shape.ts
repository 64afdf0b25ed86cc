import type { Job } from "./schema.ts";

export type Mode = "prefill" | "decode" | "agg";

/** What a mode is called in the settings. */
export const phaseOf = { prefill: "prefill", decode: "decode", agg: "aggregated" } as const;

/** Nodes whose GPUs are shared out evenly among some workers. */
interface Pool {
  nodes: number;
  workers: Mode[];
}

export function isDisaggregated({ resources }: Job): boolean {
  const { prefill_nodes, decode_nodes, prefill_workers, decode_workers } = resources;
  return [prefill_nodes, decode_nodes, prefill_workers, decode_workers].some((value) => value !== undefined);
}

export function modesOf(job: Job): Mode[] {
  return isDisaggregated(job) ? ["prefill", "decode"] : ["agg"];
}

/** With `decode_nodes: 0`, decode workers share the prefill nodes. */
export function poolsOf(job: Job): Pool[] {
  const pools = modesOf(job).map((mode) => ({
    nodes: job.resources[`${mode}_nodes`] ?? 1,
    workers: new Array<Mode>(job.resources[`${mode}_workers`] ?? (mode === "agg" ? 1 : 0)).fill(mode),
  }));
  if (pools[1]?.nodes !== 0) return pools;
  return [{ nodes: pools[0]!.nodes, workers: pools.flatMap(({ workers }) => workers) }];
}

export function nodeCount(job: Job): number {
  return poolsOf(job).reduce((total, { nodes }) => total + nodes, 0);
}

/** By default an engine's own server, which needs nothing else installed. TRT-LLM runs only behind Dynamo. */
export function frontendOf({ frontend, backend }: Job): NonNullable<Job["frontend"]> {
  return frontend ?? (backend === "trtllm" ? "dynamo" : backend);
}

/** The steps of a mode to profile; `stop` is the first that is left out. */
export function windowOf({ profiling }: Job, mode: Mode): { start: number; stop: number } {
  const window = profiling[phaseOf[mode]];
  return { start: window?.start_step ?? 0, stop: window?.stop_step ?? 50 };
}

export function profilesBySteps({ profiling }: Job): boolean {
  return profiling.type === "torch" || profiling.type === "nsys";
}

/** Each worker has a block of ports above the frontend's. */
export const portsPerWorker = 20;
