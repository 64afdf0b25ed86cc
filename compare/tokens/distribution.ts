import type { Generation } from "../../goldens/logprobs/generation.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** OpenAI-compatible servers write this for minus infinity, and for a token below their list. */
const serverFloor = -9999;
/** Float32 logprobs cannot show that less mass than this is left. */
export const leastMass = 1e-6;

/** What one side says about one step. A run has millions of entries, so one instance is refilled for every step. */
export class Distribution {
  size = 0;
  slots = new Int32Array(64);
  logprobs = new Float64Array(64);
  /** No token outside the list has a logprob above this. */
  cut = 0;
  /** The slot of the token that this side prefers. */
  choice = 0;
  /** Per slot, its index in the list. An entry left by an earlier step points at another slot or past the end. */
  #indices = new Int32Array(1024);
  readonly #vocabulary: Vocabulary;

  constructor(vocabulary: Vocabulary) {
    this.#vocabulary = vocabulary;
  }

  indexOf(slot: number): number {
    const index = slot < this.#indices.length ? this.#indices[slot]! : this.size;
    return index < this.size && this.slots[index] === slot ? index : -1;
  }

  logprobOf(slot: number): number | null {
    return this.logprobs[this.indexOf(slot)] ?? null;
  }

  /** The logprob, or the most that it can be. */
  atMost(slot: number): number {
    return this.logprobOf(slot) ?? this.cut;
  }

  read(generation: Generation, step: number): this {
    const { slotOf, ambiguous } = this.#vocabulary;
    const { keys, logprobs } = generation.top?.[step] ?? { keys: [], logprobs: [] };
    if (keys.length >= this.slots.length) {
      this.slots = new Int32Array(2 * keys.length);
      this.logprobs = new Float64Array(2 * keys.length);
    }
    this.size = 0;
    // The emitted token goes first: among tokens that share a text, only its own logprob is surely its own.
    const emitted = slotOf(generation.tokens[step]!);
    let best = generation.logprobs[step]!;
    this.#add(emitted, best);
    this.choice = emitted;
    let lowest = 0;
    let complete = true;
    for (let entry = 0; entry < keys.length; entry++) {
      const slot = slotOf(keys[entry]!);
      const logprob = logprobs[entry]!;
      if (ambiguous[slot]) complete = false;
      // The emitted token can be a k+1st entry, far below the cut.
      else if (slot !== emitted && this.#add(slot, logprob)) {
        if (logprob < lowest || lowest === 0) lowest = logprob;
        if (logprob > best) {
          best = logprob;
          this.choice = slot;
        }
      }
    }
    this.cut = complete && lowest !== 0 ? lowest : this.#unlistedAtMost();
    const forced = generation.choices?.[step];
    if (forced !== undefined) this.choice = slotOf(forced);
    return this;
  }

  #add(slot: number, logprob: number): boolean {
    if (!(logprob > serverFloor)) return false;
    const known = this.indexOf(slot);
    if (known >= 0) {
      this.logprobs[known] = Math.max(this.logprobs[known]!, logprob);
      return true;
    }
    if (slot >= this.#indices.length) {
      const grown = new Int32Array(2 * slot);
      grown.set(this.#indices);
      this.#indices = grown;
    }
    this.#indices[slot] = this.size;
    this.slots[this.size] = slot;
    this.logprobs[this.size++] = logprob;
    return true;
  }

  #unlistedAtMost(): number {
    if (this.size === 0) return Math.log(leastMass);
    const mass = this.logprobs.subarray(0, this.size).reduce((sum, logprob) => sum + Math.exp(logprob), 0);
    // More than all the mass: these are raw logits, which bound nothing.
    return mass > 1.01 ? Number.POSITIVE_INFINITY : Math.log(Math.max(1 - mass, leastMass));
  }
}
