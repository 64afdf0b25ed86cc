import { once } from "node:events";
import { GoldensError } from "../../../harness/errors.ts";
import type { JobOptions } from "../../../harness/job.ts";
import type { Command } from "../../launch/command.ts";
import { finish } from "../../launch/finish.ts";
import type { Plan } from "../plan/plan.ts";
import { type RoundResult, readRound } from "./results.ts";
import { loggedAs, type Servers } from "./servers.ts";

/** Writing a large trace can take this long. */
const profilerSeconds = 1800;

/** Sends the traffic, with the profilers on from the end of the first warm-up until the last request or a failure. */
export async function runTraffic(plan: Plan, servers: Servers, options: JobOptions): Promise<RoundResult[]> {
  const { job, out, rounds } = plan;
  const { signal } = servers;
  const run = (command: Command) => {
    options.onProgress?.(`running ${command.name}`);
    const limits = { limitSeconds: job.benchmark.timeout_secs, graceSeconds: 5 };
    return finish(command, { ...loggedAs("benchmark", plan), signal, ...limits });
  };
  const { type, delay_secs = 0, duration_secs = 0, benchmark_duration_secs } = job.profiling;
  const windowEnd = type === "nsys-time" ? servers.workersStartedAt + (delay_secs + duration_secs) * 1000 : undefined;
  const fillUntil = Math.min(windowEnd ?? 0, Date.now() + benchmark_duration_secs * 1000);
  const results: RoundResult[] = [];
  if (rounds[0]?.warmUp) await run(rounds[0].warmUp);
  try {
    await startProfiling(plan, servers);
    for (const round of rounds) {
      if (round.warmUp && round !== rounds[0]) await run(round.warmUp);
      await run(round.measure);
      results.push(await readRound(out, round));
    }
    while (rounds[0] && Date.now() < fillUntil) await run(rounds.at(-1)!.filler);
    if (rounds.length === 0) {
      options.onNotice?.(`serving at ${plan.url}; send your requests, then press Ctrl-C`);
      if (!signal.aborted) await once(signal, "abort");
      if (!options.signal?.aborted) throw signal.reason;
    }
  } catch (error) {
    // Unless it is given `--kill none`, nsys ends its worker when a timed window closes.
    if (windowEnd === undefined || Date.now() < windowEnd || options.signal?.aborted) throw error;
    options.onNotice?.(
      `the nsys window has closed, and the traffic stopped with ${results.length} of ${rounds.length} concurrencies done`,
    );
  } finally {
    await stopProfiling(plan, servers, options);
  }
  return results;
}

async function startProfiling({ startProfiling: calls }: Plan, servers: Servers): Promise<void> {
  for (const call of calls) {
    const problem = await servers.post(call, { limitSeconds: profilerSeconds, signal: servers.signal });
    servers.signal.throwIfAborted();
    const advice = problem?.startsWith("HTTP 404") ? " This server has no such call: profile it with nsys-time." : "";
    if (problem) throw new GoldensError(`profiling did not start (${call.url}: ${problem}).${advice}`);
  }
}

async function stopProfiling(
  { job, stopProfiling: calls }: Plan,
  servers: Servers,
  options: JobOptions,
): Promise<void> {
  if (calls.length > 0) options.onProgress?.("stopping the profilers, which write their files now");
  const problems = await Promise.all(calls.map((call) => servers.post(call, { limitSeconds: profilerSeconds })));
  // SGLang refuses to stop a capture that has ended by itself.
  for (const [index, problem] of problems.entries())
    if (problem && job.backend !== "sglang") options.onNotice?.(`${calls[index]!.url}: ${problem}`);
}
