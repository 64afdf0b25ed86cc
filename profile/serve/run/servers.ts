import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { GoldensError } from "../../../harness/errors.ts";
import type { JobOptions } from "../../../harness/job.ts";
import { type Started, start } from "../../launch/start.ts";
import { jobRedactor } from "../job/secrets.ts";
import type { Call, Server } from "../plan/context.ts";
import type { Plan } from "../plan/plan.ts";
import { logPath } from "../plan/site.ts";
import { isListening, type SendOptions, send } from "./http.ts";

/** How a process of the job is started, and logged under that name. */
export function loggedAs(name: string, plan: Plan) {
  return { launch: plan.target.launch, log: logPath(plan.out, name), redact: jobRedactor(plan) };
}

export async function writeSettings(out: string, servers: Server[]): Promise<void> {
  for (const [file, content] of servers.flatMap(({ files = {} }) => Object.entries(files)))
    await writeFile(join(out, file), content);
}

/** The servers of a plan, from their start to their end. */
export class Servers {
  /** Aborts when the job is stopped, or with the reason when a server ends by itself. */
  readonly signal: AbortSignal;
  /** When the last worker was started, by `Date.now()`. */
  workersStartedAt = 0;
  private readonly lost = new AbortController();
  private readonly running: Started[] = [];
  private readonly plan: Plan;
  private readonly options: JobOptions;

  constructor(plan: Plan, options: JobOptions) {
    this.plan = plan;
    this.options = options;
    this.signal = AbortSignal.any([this.lost.signal, ...(options.signal ? [options.signal] : [])]);
  }

  /** Resolves when every server is healthy and a request has gone all the way through. */
  async start(): Promise<void> {
    const { job, out, stages, probe } = this.plan;
    // Whatever else listens there would pass the health check, and be measured.
    for (const { name, health } of stages.flat())
      if (health && (await isListening(health)))
        throw new GoldensError(`${new URL(health).host}, which ${name} needs, is in use. Choose another with --port.`);
    const deadline = Date.now() + job.startup_timeout_secs * 1000;
    // nsys writes its report as it ends.
    const graceSeconds = job.profiling.type.startsWith("nsys") ? 180 : 20;
    for (const stage of stages) {
      await writeSettings(out, stage);
      this.signal.throwIfAborted();
      if (stage[0]!.name !== "frontend") this.workersStartedAt = Date.now();
      const started = stage.map((server) => start(server, { ...loggedAs(server.name, this.plan), graceSeconds }));
      for (const process of started) this.watch(process);
      for (const [index, { name, health }] of stage.entries())
        if (health) await this.poll(`waiting for ${name}`, { url: health }, started[index]!, deadline);
    }
    await this.poll("sending a first request", probe, this.running.at(-1)!, deadline);
  }

  post(call: Call, options: Omit<SendOptions, "method">): Promise<string | undefined> {
    return send(call, { ...options, method: "POST", apiKey: this.apiKey });
  }

  async end(): Promise<void> {
    const { allocation } = this.plan;
    // `srun` answers TERM by killing its tasks at once, so Slurm is asked to pass the signal to them.
    if (allocation) await execa("scancel", ["--signal=TERM", allocation.jobId], { reject: false });
    await Promise.all(this.running.map((process) => process.end(allocation !== undefined)));
  }

  private get apiKey(): string | undefined {
    const { env } = this.plan.target;
    return env.OPENAI_API_KEY ?? env.VLLM_API_KEY ?? process.env.OPENAI_API_KEY;
  }

  private watch(process: Started): void {
    this.running.push(process);
    void process.exited.then(async (problem) => this.lost.abort(await process.failure(problem ?? "ended too soon")));
  }

  private async poll(status: string, call: Call, process: Started, deadline: number): Promise<void> {
    const { signal, apiKey } = this;
    this.options.onProgress?.(status);
    for (;;) {
      const limitSeconds = Math.max(1, Math.ceil((deadline - Date.now()) / 1000));
      const problem = await send(call, { method: call.body ? "POST" : "GET", signal, apiKey, limitSeconds });
      signal.throwIfAborted();
      if (!problem) return;
      // A router answers 404 or 5xx until it knows its workers; these answers will not change.
      if (/^HTTP 40[013]/.test(problem)) throw await process.failure(`refuses ${call.url}: ${problem}`);
      if (Date.now() > deadline)
        throw await process.failure(
          `was not ready after ${this.plan.job.startup_timeout_secs} s (${call.url}: ${problem})`,
        );
      await sleep(200);
    }
  }
}
