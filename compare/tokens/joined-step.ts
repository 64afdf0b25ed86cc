import { instantiate } from "../../harness/wasm.ts";
import type { Side } from "./align.ts";
import { measureNames } from "./steps.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** The exports of `assembly/index.ts`. */
interface Exports extends Record<"givenSlots" | "givenLogprobs" | "results", { value: number }> {
  memory: { buffer: ArrayBuffer };
  reserve(entries: number): void;
  readGolden: Read;
  readCandidate: Read;
  measure(): void;
  candidateChoice(): number;
  slotAt(index: number): number;
  logprobAt(ofGolden: boolean, index: number): number;
}

type Read = (entries: number, forced: number, choice: number) => number;

/** One token's logprob on each side: null where that side does not list it. */
export interface JoinedToken {
  slot: number;
  golden: number | null;
  candidate: number | null;
}

/** What both sides say about one step, joined by token in WebAssembly. One instance is refilled for every step. */
export class JoinedStep {
  /** How many tokens either side lists. */
  size = 0;
  readonly #wasm = instantiate<Exports>("dist/tokens.wasm");
  readonly #vocabulary: Vocabulary;
  #slots = new Int32Array(0);
  #logprobs = new Float64Array(0);
  #results = new Float64Array(0);

  constructor(vocabulary: Vocabulary) {
    this.#vocabulary = vocabulary;
  }

  read(golden: Side, candidate: Side, step: number): this {
    const entries = 1 + Math.max(listed(golden, step), listed(candidate, step));
    if (entries > this.#slots.length) this.#reserve(Math.max(64, 2 ** Math.ceil(Math.log2(entries))));
    this.#give(golden, step, this.#wasm.readGolden);
    this.size = this.#give(candidate, step, this.#wasm.readCandidate);
    return this;
  }

  /** The step's measures, in the order of `measureNames`. The array is reused. */
  measure(): Float64Array {
    this.#wasm.measure();
    return this.#results;
  }

  /** The slot of the token that the candidate prefers. */
  candidateChoice(): number {
    return this.#wasm.candidateChoice();
  }

  tokens(): JoinedToken[] {
    const { slotAt, logprobAt } = this.#wasm;
    const orNull = (logprob: number) => (logprob === -Infinity ? null : logprob);
    return Array.from({ length: this.size }, (_, index) => ({
      slot: slotAt(index),
      golden: orNull(logprobAt(true, index)),
      candidate: orNull(logprobAt(false, index)),
    }));
  }

  #give(side: Side, step: number, read: Read): number {
    const { slotOf, translate } = this.#vocabulary;
    const { top, choices } = side;
    const length = listed(side, step);
    const logprobs = this.#logprobs;
    this.#slots[0] = slotOf(side.tokens[step]!);
    logprobs[0] = side.logprobs[step]!;
    if (top && length > 0) {
      translate(top, step, this.#slots, 1);
      logprobs.set(top.logprobs.subarray(top.starts[step], top.ends[step]), 1);
    }
    const choice = choices?.[step];
    return choice === undefined ? read(1 + length, 0, 0) : read(1 + length, 1, slotOf(choice));
  }

  #reserve(entries: number): void {
    const { reserve, memory, givenSlots, givenLogprobs, results } = this.#wasm;
    reserve(entries);
    this.#slots = new Int32Array(memory.buffer, givenSlots.value, entries);
    this.#logprobs = new Float64Array(memory.buffer, givenLogprobs.value, entries);
    this.#results = new Float64Array(memory.buffer, results.value, measureNames.length);
  }
}

function listed({ top }: Side, step: number): number {
  return (top?.ends[step] ?? 0) - (top?.starts[step] ?? 0);
}
