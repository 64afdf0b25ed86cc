import type { ResolvedTarget } from "../../harness/config/resolve-target.ts";
import { GoldensError } from "../../harness/errors.ts";
import type { JobOptions } from "../../harness/job.ts";
import { logLines } from "../../harness/log.ts";
import { startGroup } from "../../harness/process.ts";
import { redactor } from "../../harness/secrets.ts";
import { throwIfCancelled, timedOut, within } from "../../harness/time-limit.ts";
import { bootArguments, bootLine } from "./bootstrap.ts";
import { type Exchange, readReplies } from "./exchange.ts";
import { decodeFrames, encodeFrame } from "./frames.ts";
import { LogWatcher } from "./log.ts";
import { Meter } from "./meter.ts";
import type { EngineTarget } from "./settings.ts";

export type Perform = <Result>(exchange: Exchange<Result>) => Promise<Result>;

export interface ProbeOptions extends JobOptions {
  /** The file that the engine's output is added to. */
  log: string;
}

/** The engine died, hung or refused. */
export class EngineFailure extends GoldensError {
  readonly reason: string;
  readonly lastBlock: string | undefined;

  constructor(status: string, reason: string, lastBlock: string | undefined, log: string) {
    const [cause, ...advice] = reason.split("\n");
    super([
      `stopped while ${status}${lastBlock ? `, after entering ${lastBlock}` : ""}: ${cause}`,
      ...advice,
      `The whole log is in ${log}`,
    ]);
    this.reason = reason;
    this.lastBlock = lastBlock;
  }
}

/** An error's cause, without the status and the log's path that the engine's failures add. */
export function reasonOf(error: GoldensError): string {
  return error instanceof EngineFailure ? error.reason : error.message;
}

/** Why an addition to a golden failed, if it did. The golden took too long to make to be lost with it. */
export async function failureOf(addition: Promise<unknown>, { signal }: JobOptions): Promise<string | undefined> {
  try {
    await addition;
  } catch (error) {
    throwIfCancelled(signal);
    if (!(error instanceof GoldensError)) throw error;
    return reasonOf(error);
  }
}

/** Long enough for the supervisor to end its workers, which it does when its stdin closes. */
const shutdownSeconds = 6;
const late = "the time limit passed";

/** Runs `use` beside a probe on the target. However that ends, no process is left. */
export async function withProbe<Result>(
  target: ResolvedTarget & Pick<EngineTarget, "reference">,
  { log, signal, onProgress }: ProbeOptions,
  use: (perform: Perform) => Promise<Result>,
): Promise<Result> {
  throwIfCancelled(signal);
  if (timedOut(signal)) throw new EngineFailure("starting the probe", late, undefined, log);
  const group = startGroup([...target.launch, target.python, ...bootArguments], { buffer: false, encoding: "buffer" });
  const { stdin, stdout, stderr } = group.process;
  const [watcher, redact] = [new LogWatcher(), redactor(target)];
  const meter = new Meter({ log, onProgress });
  const logFailure = logLines([stderr], log, redact, (line) => {
    watcher.add(line);
    meter.hear(line);
  });
  const stopped = signal ? AbortSignal.any([logFailure, signal]) : logFailure;
  let ending: Promise<string | undefined> | undefined;
  const end = () => {
    ending ??= (async () => {
      stdin.end();
      const exit = await within(shutdownSeconds, group.process);
      await group.end(1000);
      stdout.destroy();
      return group.process.pid === undefined
        ? `cannot start ${target.launch[0] ?? target.python} (${exit?.code}). Check --python and the launch prefix.`
        : undefined;
    })();
    return ending;
  };
  stopped.addEventListener("abort", end);
  // A dead probe shows as the end of its replies.
  stdin.on("error", () => {});
  const frames = decodeFrames(stdout.iterator({ destroyOnReturn: false }));
  const next = () =>
    frames.next().then(
      ({ value }) => value,
      () => undefined,
    );

  async function fail(status: string, reported?: string): Promise<never> {
    const notStarted = await end();
    if (notStarted) throw new GoldensError(notStarted);
    throwIfCancelled(stopped);
    const reason = stopped.aborted ? late : watcher.explain(reported && redact(reported));
    throw new EngineFailure(status, reason, watcher.lastBlock, log);
  }

  try {
    stdin.write(await bootLine(target.env));
    // Nothing more may be sent before the greeting, or `input()` would read ahead and keep it.
    if ((await next()) === undefined) await fail("starting the probe");
    return await use(async (exchange) => {
      meter.begin(exchange, redact(exchange.status));
      stdin.write(encodeFrame({ backend: target.reference ? "reference" : target.backend, ...exchange.request }));
      const result = await readReplies(exchange, next, (reported) => fail(exchange.status, reported));
      watcher.reset();
      meter.end(exchange);
      return result;
    });
  } finally {
    stopped.removeEventListener("abort", end);
    // Replies that an error left unread would keep the probe's output from ending.
    void frames.return(undefined).then(() => stdout.resume());
    await end();
  }
}

/** An engine, and all that is asked of it. */
export interface EngineStart {
  target: EngineTarget;
  exchanges: AsyncIterable<Exchange<unknown>> | Iterable<Exchange<unknown>>;
}

export function performAll({ target, exchanges }: EngineStart, options: ProbeOptions): Promise<void> {
  return withProbe(target, options, async (perform) => {
    for await (const exchange of exchanges) await perform(exchange);
  });
}
