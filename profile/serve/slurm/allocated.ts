import { lookup } from "node:dns/promises";
import { execa } from "execa";
import { GoldensError } from "../../../harness/errors.ts";
import type { JobOptions } from "../../../harness/job.ts";
import { readText } from "../../../harness/text.ts";
import { type Order, planJob } from "../plan/plan.ts";
import type { ServeResult } from "../run/results.ts";
import { runPlan } from "../run/run-plan.ts";

/** What the batch script runs: the order that `submit` wrote, on the nodes that Slurm gave. */
export async function runAllocated(orderPath: string, options: JobOptions): Promise<ServeResult> {
  const { SLURM_JOB_ID: jobId, SLURM_JOB_NODELIST: nodeList } = process.env;
  if (!jobId || !nodeList)
    throw new GoldensError("this is not a Slurm job: submit one with goldens bench serve --slurm");
  const order: Order = JSON.parse(await readText(orderPath));
  const { stdout: names } = await execa("scontrol", ["show", "hostnames", nodeList], { lines: true });
  const addressOf = async (name: string) => (names.length === 1 ? order.job.host : await networkAddress(name));
  const nodes = await Promise.all(names.map(async (name) => ({ name, address: await addressOf(name) })));
  return runPlan(planJob(order, { jobId, nodes }), options);
}

/** Debian maps a machine's own name to a loopback address, which other nodes cannot use; they can use the name. */
async function networkAddress(name: string): Promise<string> {
  const found = await lookup(name, { all: true, family: 4 });
  return found.find(({ address }) => !address.startsWith("127."))?.address ?? name;
}
