import { join } from "node:path";
import { packageFile } from "../../../harness/package.ts";
import { shellLine } from "../../../harness/shell.ts";
import { nodeCount } from "../job/shape.ts";
import type { Order } from "../plan/plan.ts";
import { logPath } from "../plan/site.ts";

export const orderFile = "job.json";
/** Carries the whole order to the job, since the file holds only what may be stored. */
export const orderVariable = "GOLDENS_ORDER";

/** The batch script, which runs goldens again on the allocation's first node. */
export function batchScript({ job, out }: Order): string {
  const { account, partition, time, request_gpus, segment, exclusive, directives } = job.slurm!;
  const options = {
    "job-name": job.name,
    nodes: nodeCount(job),
    ntasks: nodeCount(job),
    "ntasks-per-node": 1,
    account,
    partition,
    time,
    // Slurm reads `%` in a file name as the start of a pattern.
    output: logPath(out.replaceAll("%", "%%"), "sweep_%j"),
    "gpus-per-node": request_gpus && job.resources.gpus_per_node,
    segment,
    exclusive,
    ...directives,
  };
  const lines = Object.entries(options).flatMap(([name, value]) =>
    value ? `#SBATCH --${name}${value === true ? "" : `=${quoted(String(value))}`}` : [],
  );
  const command = [process.execPath, packageFile("dist/cli.js"), "bench", "allocated", join(out, orderFile)];
  return `#!/bin/sh\n${lines.join("\n")}\nexec ${shellLine(command)}\n`;
}

/** sbatch has a parser of its own for these lines, which knows quotes and backslashes. */
function quoted(value: string): string {
  return /[\s#'"\\]/.test(value) ? JSON.stringify(value) : value;
}
