import { serverFloor } from "../../goldens/logprobs/generation.ts";
import type { Side } from "./align.ts";
import { cutByMass } from "./divergence.ts";
import type { Joined, Listed } from "./steps.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** One token's logprob on each side: null where that side does not list it. */
export interface JoinedToken {
  slot: number;
  golden: number | null;
  candidate: number | null;
}

const unread = (): Listed => ({ logprobs: new Float64Array(0), size: 0, cut: Number.NaN, choice: 0, mismatch: 0 });
const lengthOf = ({ top }: Side, step: number) => (top?.ends[step] ?? 0) - (top?.starts[step] ?? 0);

/** The two lists of one step, joined by token, the golden's first. One instance is refilled for every step. */
export class JoinedStep implements Joined {
  size = 0;
  slots = new Int32Array(0);
  readonly golden = unread();
  readonly candidate = unread();
  readonly #vocabulary: Vocabulary;
  /** By the size of a slot: one more than its index here, or 0. */
  #places = new Int32Array(0);
  #entries = new Int32Array(0);

  constructor(vocabulary: Vocabulary) {
    this.#vocabulary = vocabulary;
  }

  read(golden: Side, candidate: Side, step: number): this {
    for (let at = 0; at < this.size; at++) this.#places[Math.abs(this.slots[at]!)] = 0;
    this.size = 0;
    const most = 2 + lengthOf(golden, step) + lengthOf(candidate, step);
    if (most > this.slots.length) {
      [this.slots, this.#entries] = [new Int32Array(most), new Int32Array(most)];
      for (const side of [this.golden, this.candidate]) side.logprobs = new Float64Array(most);
    }
    this.#join(this.golden, golden, step);
    this.#join(this.candidate, candidate, step);
    return this;
  }

  tokens(): JoinedToken[] {
    const orNull = ({ logprobs }: Listed, at: number) => (logprobs[at] === -Infinity ? null : logprobs[at]!);
    return Array.from(this.slots.subarray(0, this.size), (slot, at) => ({
      slot,
      golden: orNull(this.golden, at),
      candidate: orNull(this.candidate, at),
    }));
  }

  #join(listed: Listed, side: Side, step: number): void {
    const { slotOf, translate } = this.#vocabulary;
    const { top, choices } = side;
    const [emitted, length] = [slotOf(side.tokens[step]!), lengthOf(side, step)];
    let best = side.logprobs[step]!;
    let lowest = 0;
    let mismatch = Infinity;
    let complete = true;
    const own = Math.max(best, serverFloor);
    listed.size = 0;
    listed.choice = emitted;
    if (best > serverFloor) this.#add(listed, emitted, best);
    const [entries, values, start] = [this.#entries, top?.logprobs, top?.starts[step] ?? 0];
    if (length > 0) translate(top!, step, entries);
    for (let entry = 0; entry < length; entry++) {
      const slot = entries[entry]!;
      const logprob = values![start + entry]!;
      if (slot === emitted) mismatch = Math.min(mismatch, Math.abs(Math.max(logprob, serverFloor) - own));
      // Among tokens that share a text, only the emitted one's logprob is surely its own.
      if (slot < 0) complete = false;
      if (slot < 0 || slot === emitted || !(logprob > serverFloor)) continue;
      this.#add(listed, slot, logprob);
      // The emitted token can be a k+1st entry, far below the cut.
      if (logprob < lowest || lowest === 0) lowest = logprob;
      if (!(logprob > best)) continue;
      best = logprob;
      listed.choice = slot;
    }
    listed.cut = complete && lowest !== 0 ? lowest : cutByMass(listed, this.size);
    if (mismatch === Infinity) mismatch = lowest === 0 ? 0 : Math.max(0, own - lowest);
    listed.mismatch = emitted < 0 ? 0 : mismatch;
    if (choices?.[step] !== undefined) listed.choice = slotOf(choices[step]);
  }

  #add(listed: Listed, slot: number, logprob: number): void {
    const place = Math.abs(slot);
    if (place >= this.#places.length) {
      const places = new Int32Array(2 * place + 1);
      places.set(this.#places);
      this.#places = places;
    }
    if (this.#places[place] === 0) {
      this.slots[this.size] = slot;
      this.golden.logprobs[this.size] = this.candidate.logprobs[this.size] = -Infinity;
      this.#places[place] = ++this.size;
    }
    const at = this.#places[place]! - 1;
    if (listed.logprobs[at] === -Infinity) listed.size++;
    if (logprob > listed.logprobs[at]!) listed.logprobs[at] = logprob;
  }
}
