import { estimator, type JobOptions, type Progress } from "../../harness/job.ts";
import type { Exchange } from "./exchange.ts";
import { loadTimes, logLoadTime } from "./log-file.ts";

/** A progress bar of vLLM's or transformers': its title, its counts and the time that it has left. */
const bar = /((?:Loading|Capturing|Fetching) [\w ,()-]{1,50}): +\d+%.*\| *(\d+)\/(\d+) \[[\d:]+<([\d:]*)/;
/** A reference goes through the layers in each pass. */
const layerDone = /^\S+ layer (\d+) of (\d+) is done$/;
/** Lines after which a load is silent for long. */
const stages: [RegExp, string][] = [
  [/Starting to load model/, "reading weights"],
  [/Loading weights took|Model loading took|torch\.compile took/, "warming up"],
  [/Starting torch\.compile|for vLLM's torch\.compile|Dynamo bytecode transform/, "compiling"],
];

/** Tells how far one engine's work has come: a load by its log and by how long it last took, and passes by their count. */
export class Meter {
  readonly #options: JobOptions & { log: string };
  #status = "";
  #load: { start: number; expected?: number } | undefined;
  #passes = { done: 0, total: 0, left: estimator() };

  constructor(options: JobOptions & { log: string }) {
    this.#options = options;
  }

  /** `status` holds no secret. */
  begin({ request }: Exchange<unknown>, status: string): void {
    const { log, onProgress } = this.#options;
    this.#status = status;
    if (request.op === "load") this.#load = { start: Date.now(), expected: loadTimes(log).get(status) };
    // The clock starts with the first pass, after the banks were sent.
    if (this.#passes.done === 0) this.#passes.left = estimator();
    onProgress?.(status, request.op === "run" ? this.#inPass(0) : { secondsLeft: this.#load?.expected });
  }

  end({ request, passes }: Exchange<unknown>): void {
    if (this.#load) logLoadTime(this.#options.log, this.#status, (Date.now() - this.#load.start) / 1000);
    this.#load = undefined;
    if (passes) this.#passes = { ...this.#passes, done: 0, total: passes };
    else if (request.op === "run") this.#passes.done++;
  }

  /** Takes a line of the engine's log. */
  hear(line: string): void {
    const [, layers, depth] = layerDone.exec(line) ?? [];
    const progress = layers
      ? this.#inPass(Number(layers) / Number(depth), `layer ${layers} of ${depth}`)
      : this.#inLoad(line);
    if (progress) this.#options.onProgress?.(this.#status, progress);
  }

  #inPass(share: number, ...details: string[]): Progress {
    const { done, total, left } = this.#passes;
    if (done >= total) return {};
    return { detail: [`pass ${done + 1} of ${total}`, ...details].join(", "), secondsLeft: left(done + share, total) };
  }

  #inLoad(line: string): Progress | undefined {
    if (!this.#load) return undefined;
    const { start, expected = 0 } = this.#load;
    const [, title, done, total, time = ""] = bar.exec(line) ?? [];
    const detail = title ? `${title.toLowerCase()} ${done} of ${total}` : stages.find(([own]) => own.test(line))?.[1];
    const ofBar = time.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0);
    return detail ? { detail, secondsLeft: Math.max(ofBar, expected - (Date.now() - start) / 1000) } : undefined;
  }
}
