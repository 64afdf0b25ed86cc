import { stripVTControlCharacters } from "node:util";

/** Lines that name a cause, most telling first, with what to do about it. */
const causes: [pattern: RegExp, advice?: string][] = [
  [/ProbeError: .*/],
  [
    /No module named '(vllm|torch|transformers)'/,
    "Point --python at an interpreter that has it, or start a sealed job with one.",
  ],
  [
    /(Available memory on node|Free memory on device|No available memory for the cache|To serve at least one request|CUDA out of memory).*/,
    "Change gpu_memory_utilization, kv_cache_memory_bytes or max_model_len with --engine.",
  ],
  [/^.*No space left on device.*/m, "Free some space in TMPDIR and /dev/shm on the engine's machine."],
  [/No valid attention backend found.*/],
  [/Worker proc .* died unexpectedly.*/],
  [/(?<=\d+ validation errors? for ).*\n.*\n?.*?(?= \[type=)/],
  [/Value error, .*/],
  [/\b\w*(Error|Exception): .+/],
  [/RPC call to .* timed out.*/],
];
/** Errors that only point to another. */
const pointers =
  /(Error|Exception): (Engine core initialization|WorkerProc|EngineCore|cancelled|Executor failed|Command .* returned non-zero)|check the logs|:$/;
// The line's first word is hidden where a variable holds the same.
const ending = /^\S+ probe ended: status=(\S+) block=(.*)$/;
const keptLines = 2000;

/** Watches an engine's log for why it stopped. The cause is often only in a worker's lines. */
export class LogWatcher {
  lastBlock: string | undefined;
  #status: string | undefined;
  #lines: string[] = [];

  add(raw: string): void {
    const line = stripVTControlCharacters(raw).trim();
    const ended = ending.exec(line);
    if (ended) [this.#status, this.lastBlock] = [ended[1], ended[2] || undefined];
    else if (line && !/\bWARNING\b|Warning:/.test(line) && this.#lines.push(line) > 2 * keptLines)
      this.#lines.splice(0, keptLines);
  }

  /** Forgets what a request that succeeded has logged. */
  reset(): void {
    this.#lines = [];
  }

  /** `reported` is the error that the probe itself raised, if it lived to. */
  explain(reported: string | undefined): string {
    if (reported === undefined && this.#status?.startsWith("-"))
      return `the engine was killed by signal ${this.#status.slice(1)}`;
    // A line that ends in a colon only announces the reason.
    const texts = [reported?.replace(/:\n\s*/g, ": ") ?? "", ...this.#lines].filter((text) => !pointers.test(text));
    for (const [pattern, advice] of causes) {
      const found = texts.map((line) => pattern.exec(line)?.[0]).find(Boolean);
      if (found)
        return [found.replace("ProbeError: ", "").replace(/\n\s*/g, ": ").slice(0, 600), advice]
          .filter(Boolean)
          .join("\n");
    }
    return (
      reported?.replace(/\n\s*/g, ": ") ??
      this.#lines.at(-1) ??
      "the probe ended without a word. A launch prefix must pass stdin through, as `docker exec -i` does"
    );
  }
}
