import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { diskFull, hasCode, messageOf } from "../../harness/errors.ts";
import { hideWithin, redactor } from "../../harness/secrets.ts";
import { withTimeLimit } from "../../harness/time-limit.ts";
import { runBenchmarks } from "../../profile/metrics.ts";
import type { Runner } from "../runner.ts";
import { recipes } from "../source/recipes.ts";
import { type Measurement, readMeasurements } from "./benchmark-files.ts";
import { builtTarget, doubtAboutCommit } from "./built-target.ts";
import { type Judgement, judgeReplay } from "./replay.ts";
import { runShell } from "./shell.ts";

interface Findings extends Judgement {
  measurements: Measurement[];
  problems: string[];
}

/** Builds, replays and benchmarks the commit that is checked out. Logs go to `folder`. A failed step is a finding. */
export async function runSteps(runner: Runner, sha: string, golden: string, folder: string): Promise<Findings> {
  const { config, settings, checkout, work, onProgress, onNotice } = runner;
  const target = builtTarget(runner, sha);
  const env = {
    ...target.env,
    GOLDENS_COMMIT: sha,
    GOLDENS_WORK: work,
    GOLDENS_PYTHON: target.python,
    GOLDENS_BASE_PYTHON: runner.target.python,
  };
  const redact = redactor(target);
  const shell = (script: string, log: string, signal: AbortSignal, more = {}) =>
    runShell(script, { cwd: checkout.folder, env: { ...env, ...more }, log: join(folder, log), redact, signal });
  const unjudged = (status: Judgement["status"], summary: string): Findings => ({
    ...{ status, summary, origin: null, failed: [], errors: [], provenance: {} },
    ...{ measurements: [], problems: [] },
  });

  const built = await step(runner, "the build", (signal) =>
    shell(recipes.get(runner.build) ?? runner.build, "build.log", signal),
  );
  if ("problem" in built) return unjudged("build failed", built.problem);
  const judged = await step(runner, "the replay", (signal) => judgeReplay(runner, golden, target, folder, signal));
  if ("problem" in judged) return unjudged("run failed", judged.problem);
  // Neither the errors nor the speed of other code belong in this commit's history.
  const doubt = judged.value.status === "pass" && doubtAboutCommit(runner, sha, judged.value.provenance);
  if (doubt) return unjudged("inconclusive", doubt);

  const bench = (signal: AbortSignal): Promise<Measurement[]> =>
    runBenchmarks({ config, target, out: join(folder, "bench"), signal, onProgress, onNotice });
  const benchmarks = config.bench?.serve || config.bench?.allreduce ? [await step(runner, "bench", bench)] : [];
  for (const [name, script] of Object.entries(settings.benchmarks ?? {})) {
    const results = join(folder, `benchmark-${name}`);
    await mkdir(results);
    benchmarks.push(
      await step(runner, `benchmark ${name}`, async (signal) => {
        await shell(script, `benchmark-${name}.log`, signal, {
          GOLDENS_RESULTS: results,
          SAVE_TO_PYTORCH_BENCHMARK_FORMAT: "1",
        }).finally(() => redactLogs(results, redact));
        const measurements = await readMeasurements(name, results);
        return measurements.map(({ record, ...own }) => ({ ...own, record: record && hideWithin(record, redact) }));
      }),
    );
  }
  return {
    ...judged.value,
    measurements: benchmarks.flatMap((outcome) => ("value" in outcome ? outcome.value : [])),
    problems: benchmarks.flatMap((outcome) => ("problem" in outcome ? outcome.problem : [])),
  };
}

/** The logs that a script writes by itself are stored too. */
async function redactLogs(folder: string, redact: (text: string) => string): Promise<void> {
  for (const name of await readdir(folder, { recursive: true })) {
    if (!name.endsWith(".log")) continue;
    const lines = (await readFile(join(folder, name), "utf8")).split("\n");
    // A link must not be written through.
    await rm(join(folder, name));
    await writeFile(join(folder, name), lines.map(redact).join("\n"));
  }
}

async function step<Value>(
  { signal, settings: { timeoutMinutes = 240 }, target, onProgress }: Runner,
  name: string,
  run: (signal: AbortSignal) => Promise<Value>,
): Promise<{ value: Value } | { problem: string }> {
  onProgress?.(`running ${name}`);
  return withTimeLimit(timeoutMinutes * 60, signal, async (limited) => {
    try {
      return { value: await run(limited) };
    } catch (error) {
      // A runner that is stopped, or has no room to write, has learnt nothing about the commit.
      signal?.throwIfAborted();
      if (hasCode(error, ...diskFull)) throw error;
      const [cause = ""] = redactor(target)(messageOf(error)).split("\n");
      return { problem: limited.aborted ? `${name} took over ${timeoutMinutes} minutes` : `${name} failed: ${cause}` };
    }
  });
}
