import { words } from "../../launch/command.ts";
import { frontendOf } from "../job/shape.ts";
import type { Context } from "./context.ts";
import { type Worker, workerName } from "./layout.ts";
import type { Node } from "./site.ts";

/** The start of a report's path in the output folder. */
export function reportStem(worker: Worker, node: Node): string {
  return `profiles/${worker.mode}/${workerName(worker, node)}_profile`;
}

/** The words in front of a worker's command; none unless the job profiles with nsys. */
export function nsysPrefix({ job, site, environment }: Context, worker: Worker, node: Node): string[] {
  const { type, delay_secs, duration_secs, extra_nsys_args: extra } = job.profiling;
  if (type !== "nsys" && type !== "nsys-time") return [];
  const nsys = environment.SRTCTL_NSYS_BIN || "nsys";
  const timed = type === "nsys-time" && words`--delay ${delay_secs} --duration ${duration_secs}`;
  const byApi = !timed && words`-c cudaProfilerApi --capture-range-end stop`;
  const perTask = job.backend === "trtllm" && site.allocation;
  const out = `${site.out}/${reportStem(worker, node)}_${perTask ? "rank%q{SLURM_PROCID}" : `gpu${worker.gpus.join("-")}`}`;
  if (job.backend === "trtllm")
    return words`${nsys} profile -t cuda,nvtx,ucx --sample=none --cuda-graph-trace=node ${timed || byApi} ${extra}
      --kill none --wait all --force-overwrite true -o ${out}`;
  const fork = frontendOf(job) === "dynamo" && "--trace-fork-before-exec=true";
  return words`${nsys} profile -t cuda,nvtx --cuda-graph-trace=node ${byApi} --force-overwrite true ${timed} ${extra} ${fork} -o ${out}`;
}
