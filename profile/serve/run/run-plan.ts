import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { JobOptions } from "../../../harness/job.ts";
import { version } from "../../../harness/package.ts";
import { toProvenance } from "../../../harness/provenance.ts";
import { portableVariables } from "../../../harness/secrets.ts";
import { runSurvey } from "../../launch/survey.ts";
import { shownOrder } from "../job/secrets.ts";
import { type Plan, planJob } from "../plan/plan.ts";
import { workloadOf } from "../plan/runners.ts";
import { collectProfiles, resultFile, type ServeResult } from "./results.ts";
import { loggedAs, Servers, writeSettings } from "./servers.ts";
import { runTraffic } from "./traffic.ts";

/** Carries out a plan in a folder that has been claimed. Whatever happens, nothing that it started is left running. */
export async function runPlan(plan: Plan, options: JobOptions): Promise<ServeResult> {
  const { job, target, out } = plan;
  // A suffix makes the last part of a path count as a file's name, also where the path ends in a slash.
  for (const path of [...plan.profiles, ...plan.rounds.map(({ result }) => result)])
    await mkdir(dirname(`${join(out, path)}*`), { recursive: true });
  options.onProgress?.("surveying the machine");
  const survey = await runSurvey(plan.survey, { ...loggedAs("survey", plan), signal: options.signal });
  const shown = planJob(shownOrder(plan), plan.allocation);
  const servers = new Servers(plan, options);
  const rounds = await servers
    .start()
    .then(() => runTraffic(plan, servers, options))
    .finally(async () => {
      options.onProgress?.("ending the servers");
      await servers.end();
      // The servers needed their files of settings whole, but what stays is stored.
      await writeSettings(out, shown.stages.flat());
    });
  const result: ServeResult = {
    out,
    runner: job.benchmark.type,
    workload: rounds.length > 0 ? workloadOf(job) : "manual",
    profiling: job.profiling.type,
    rounds,
    profiles: await collectProfiles(plan),
    provenance: toProvenance({
      ...survey.machine,
      goldens: version,
      host: survey.host,
      model: job.model.path ?? target.model,
      engine: shown.target.engine,
      env: { ...Object(survey.machine.env), ...portableVariables(target) },
      job: shown.job,
      slurm: plan.allocation && { job: plan.allocation.jobId, nodes: plan.allocation.nodes.map(({ name }) => name) },
    }),
  };
  await writeFile(join(out, resultFile), `${JSON.stringify(result, null, 2)}\n`);
  return result;
}
