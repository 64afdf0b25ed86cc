import { estimator, type JobOptions } from "../../harness/job.ts";
import type { Exchange } from "./exchange.ts";
import { loadTimes, logLoadTime } from "./log-file.ts";

/** A progress bar of vLLM's or transformers': its title, its counts and the time that it has left. */
const bar = /((?:Loading|Capturing|Fetching) [\w ,()-]{1,50}): +\d+%.*\| *(\d+)\/(\d+) \[[\d:]+<([\d:]*)/;
/** Lines after which a load is silent for long. */
const stages: [RegExp, string][] = [
  [/Starting to load model/, "reading weights"],
  [/Loading weights took|Model loading took|torch\.compile took/, "warming up"],
  [/Starting torch\.compile|for vLLM's torch\.compile|Dynamo bytecode transform/, "compiling"],
];

/** Tells how far one engine's work has come: a load by its log and by how long it last took, and passes by their count. */
export class Meter {
  readonly #options: JobOptions & { log: string };
  #load: { status: string; start: number; expected?: number } | undefined;
  #passes: { done: number; total: number; left: ReturnType<typeof estimator> } | undefined;

  constructor(options: JobOptions & { log: string }) {
    this.#options = options;
  }

  /** `status` holds no secret. */
  begin({ request }: Exchange<unknown>, status: string): void {
    const { log, onProgress } = this.#options;
    const passes = request.op === "run" ? this.#passes : undefined;
    if (request.op === "load") this.#load = { status, start: Date.now(), expected: loadTimes(log).get(status) };
    if (!passes || passes.done >= passes.total) return void onProgress?.(status, { secondsLeft: this.#load?.expected });
    // The clock starts with the first pass, after the banks were sent.
    if (passes.done === 0) passes.left = estimator();
    const { done, total, left } = passes;
    onProgress?.(status, { detail: `pass ${done + 1} of ${total}`, secondsLeft: left(done, total) });
  }

  end({ request, passes }: Exchange<unknown>): void {
    if (this.#load) logLoadTime(this.#options.log, this.#load.status, (Date.now() - this.#load.start) / 1000);
    this.#load = undefined;
    if (passes) this.#passes = { done: 0, total: passes, left: estimator() };
    else if (request.op === "run" && this.#passes) this.#passes.done++;
  }

  /** Takes a line of the engine's log. */
  hear(line: string): void {
    if (!this.#load) return;
    const { status, start, expected = 0 } = this.#load;
    const [, title, done, total, time = ""] = bar.exec(line) ?? [];
    const detail = title ? `${title.toLowerCase()} ${done} of ${total}` : stages.find(([own]) => own.test(line))?.[1];
    const ofBar = time.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0);
    const secondsLeft = Math.max(ofBar, expected - (Date.now() - start) / 1000);
    if (detail) this.#options.onProgress?.(status, { detail, secondsLeft });
  }
}
