import { lookup } from "node:dns/promises";
import { execa } from "execa";
import { GoldensError } from "../../../harness/errors.ts";
import type { JobOptions } from "../../../harness/job.ts";
import { hidden } from "../../../harness/secrets.ts";
import { readText } from "../../../harness/text.ts";
import { type Order, planJob } from "../plan/plan.ts";
import type { ServeResult } from "../run/results.ts";
import { runPlan } from "../run/run-plan.ts";
import { orderVariable } from "./script.ts";

/** What the batch script runs: the order that `submit` wrote, on the nodes that Slurm gave. */
export async function runAllocated({
  orderPath,
  ...options
}: JobOptions & { orderPath: string }): Promise<ServeResult> {
  const { SLURM_JOB_ID: jobId, SLURM_JOB_NODELIST: nodeList } = process.env;
  if (!jobId || !nodeList)
    throw new GoldensError("this is not a Slurm job: submit one with goldens bench serve --slurm");
  const order: Order = JSON.parse(await orderText(orderPath));
  const { stdout: names } = await execa("scontrol", ["show", "hostnames", nodeList], { lines: true });
  const addressOf = async (name: string) => (names.length === 1 ? order.job.host : await networkAddress(name));
  const nodes = await Promise.all(names.map(async (name) => ({ name, address: await addressOf(name) })));
  return runPlan(planJob(order, { jobId, nodes }), options);
}

async function orderText(path: string): Promise<string> {
  const text = process.env[orderVariable] ?? (await readText(path));
  // No step is to inherit the secrets of all the others.
  delete process.env[orderVariable];
  if (text.includes(hidden))
    throw new GoldensError(
      `${path} leaves out values that only sbatch's environment carries. Submit with goldens bench serve and no export directive, or name them in \`reveal\`.`,
    );
  return text;
}

/** Debian maps a machine's own name to a loopback address, which other nodes cannot use; they can use the name. */
async function networkAddress(name: string): Promise<string> {
  const found = await lookup(name, { all: true, family: 4 });
  return found.find(({ address }) => !address.startsWith("127."))?.address ?? name;
}
