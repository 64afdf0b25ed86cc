import { serverFloor } from "../../goldens/logprobs/generation.ts";
import { tokens as policy } from "../judge/policy.ts";
import type { Side } from "./align.ts";
import type { TokenPair } from "./result.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** Float32 logprobs cannot show that less mass than this is left. */
export const leastMass = 1e-6;
/** Keeps sums of probabilities finite and above zero, whatever a file holds. */
const reach = 300;

export const massOf = (logprob: number) => Math.exp(Math.abs(logprob) < reach ? logprob : Math.sign(logprob) * reach);
const lengthOf = ({ top }: Side, step: number) => (top?.ends[step] ?? 0) - (top?.starts[step] ?? 0);

/** What one side says about a step. */
export class Listed {
  /** Per joined token, minus infinity where this side does not list it. */
  logprobs = new Float64Array(0);
  size = 0;
  /** No token outside the list has a logprob above this. */
  cut = Number.NaN;
  /** The slot of the token that this side prefers. */
  choice = 0;
  /** How far the emitted token's logprob is from its entry in the list, or above a list that lacks it. */
  mismatch = 0;
}

/** The two lists of one step, joined by token, the golden's first. One instance is refilled for every step. */
export class JoinedStep {
  /** How many tokens either side lists, and their slots. */
  size = 0;
  slots = new Int32Array(0);
  readonly golden = new Listed();
  readonly candidate = new Listed();
  readonly #vocabulary: Vocabulary;
  /** A hash table by slot, of one more than its index here. One entry for each token of the model would miss the cache. */
  #places = new Int32Array(0);
  #mask = 0;
  #entries = new Int32Array(0);

  constructor(vocabulary: Vocabulary) {
    this.#vocabulary = vocabulary;
  }

  read(golden: Side, candidate: Side, step: number): this {
    this.size = 0;
    const most = 2 + lengthOf(golden, step) + lengthOf(candidate, step);
    // Over 8 times as large as it need be, so that few slots collide.
    this.#mask = -1 >>> (Math.clz32(most) - 3);
    if (most > this.slots.length) {
      [this.slots, this.#entries, this.#places] = [
        new Int32Array(most),
        new Int32Array(most),
        new Int32Array(this.#mask + 1),
      ];
      for (const side of [this.golden, this.candidate]) side.logprobs = new Float64Array(most);
    }
    this.#places.fill(0, 0, this.#mask + 1);
    this.#join(this.golden, golden, step);
    this.#join(this.candidate, candidate, step);
    return this;
  }

  pairAt(at: number): TokenPair {
    const orNull = ({ logprobs }: Listed) => (logprobs[at] === -Infinity ? null : logprobs[at]!);
    const token = this.#vocabulary.textOf(this.slots[at]!);
    return { token, golden: orNull(this.golden), candidate: orNull(this.candidate) };
  }

  #join(listed: Listed, side: Side, step: number): void {
    const { slotOf, translate } = this.#vocabulary;
    const { tokens, logprobs, top, choices } = side;
    const [emitted, length] = [slotOf(tokens[step]!), lengthOf(side, step)];
    let best = logprobs[step]!;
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
    let place = (Math.imul(slot, 0x9e3779b1) >>> 8) & this.#mask;
    while (this.#places[place] !== 0 && this.slots[this.#places[place]! - 1] !== slot) place = (place + 1) & this.#mask;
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

/** Where a list shows no cut, the mass that it leaves is one. With more than all the mass, it holds raw logits, which bound nothing. */
function cutByMass({ logprobs }: Listed, size: number): number {
  let total = 0;
  for (let at = 0; at < size; at++) if (logprobs[at] !== -Infinity) total += massOf(logprobs[at]!);
  return total > policy.allMass ? Infinity : Math.log(total === 0 ? leastMass : Math.max(1 - total, leastMass));
}
