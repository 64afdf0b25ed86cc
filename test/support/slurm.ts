import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { startGroup } from "../../harness/process.ts";
import { freePorts } from "./ports.ts";

export const canRunSlurm =
  process.getuid?.() === 0 && existsSync("/usr/sbin/slurmctld") && existsSync("/usr/sbin/slurmd");

/** Starts a one-node Slurm on loopback. Its commands find it through the returned `env`. */
export async function startSlurm(folder: string) {
  const port = await freePorts(2);
  const node = hostname().split(".")[0];
  const env = { SLURM_CONF: join(folder, "slurm.conf") };
  for (const name of ["state", "spool"]) mkdirSync(join(folder, name));
  writeFileSync(
    env.SLURM_CONF,
    `ClusterName=test
SlurmctldHost=${node}(127.0.0.1)
SlurmctldPort=${port}
SlurmdPort=${port + 1}
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=${folder}/state
SlurmdSpoolDir=${folder}/spool
SlurmctldPidFile=${folder}/slurmctld.pid
SlurmdPidFile=${folder}/slurmd.pid
NodeName=${node} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES State=UP
`,
  );
  const daemons = ["slurmctld", "slurmd"].map((name) =>
    startGroup([`/usr/sbin/${name}`, "-D"], {
      env,
      cwd: folder,
      stdout: "ignore",
      stderr: { file: join(folder, `${name}.log`) },
    }),
  );
  const queue = async () => (await execa("squeue", ["--noheader"], { env, reject: false })).stdout;
  const end = async () => {
    // A job's slurmstepd is in no group of ours, and lingers if it cannot report the job's end.
    for (let tries = 0; tries < 200 && (await queue()) !== ""; tries++) await sleep(200);
    await Promise.all(daemons.map((daemon) => daemon.end()));
  };
  for (let tries = 0; tries < 150; tries++) {
    const { stdout } = await execa("sinfo", ["--noheader", "--format=%T"], { env, reject: false });
    if (stdout === "idle") return { env, node, end };
    await sleep(200);
  }
  await end();
  throw new Error(`Slurm did not come up: see the logs in ${folder}`);
}
