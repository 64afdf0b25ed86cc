// Joins the two lists of one step by token. The golden's tokens come first, then those that only the candidate lists.

/** OpenAI-compatible servers write this for minus infinity, and for a token below their list. */
const serverFloor: f64 = -9999;
/** So few slots collide that the processor predicts every look-up, and the table still fits its first cache. */
const placesPerToken = 16;

/** What one side says about the step. */
@unmanaged
export class Side {
  /** Per joined token, minus infinity where this side does not list it. */
  logprobs: usize = 0;
  masses: usize = 0;
  size: i32 = 0;
  /** The joined index of the first token that it lists. */
  first: i32 = 0;
  /** No token outside the list has a logprob above this. NaN where the list does not show it. */
  cut: f64 = 0;
  /** The slot of the token that this side prefers. */
  choice: i32 = 0;
  /** How far the emitted token's logprob is from its entry in the list, or above a list that lacks it. */
  mismatch: f64 = 0;
}

export const golden = new Side();
export const candidate = new Side();
export let size = 0;
export let slots: usize = 0;
/** Where the caller puts a side's emitted token, and then its list. */
export let givenSlots: usize = 0;
export let givenLogprobs: usize = 0;

/** A hash table from slot to `base` plus its joined index. Raising `base` empties it. */
let places: usize = 0;
let mask = 0;
let base = 1;

/** Makes room for this many entries a side, a power of two. */
export function reserve(entries: i32): void {
  givenSlots = heap.alloc(4 * entries);
  givenLogprobs = heap.alloc(8 * entries);
  slots = heap.alloc(8 * entries);
  golden.logprobs = heap.alloc(16 * entries);
  golden.masses = heap.alloc(16 * entries);
  candidate.logprobs = heap.alloc(16 * entries);
  candidate.masses = heap.alloc(16 * entries);
  mask = min(2 * entries * placesPerToken, max(4 * entries, 1 << 16)) - 1;
  places = heap.alloc(4 * (mask + 1));
}

export function clear(): void {
  base += size;
  size = 0;
  if (base < 1 << 30) return;
  memory.fill(places, 0, 4 * (mask + 1));
  base = 1;
}

export function valueAt(values: usize, index: i32): f64 {
  return load<f64>(values + 8 * index);
}

export function slotAt(index: i32): i32 {
  return load<i32>(slots + 4 * index);
}

export function join(side: Side, entries: i32): void {
  const logprobs = side.logprobs;
  const emitted = load<i32>(givenSlots);
  let best = load<f64>(givenLogprobs);
  let lowest: f64 = 0;
  let complete = true;
  let listed = 0;
  let joined = size;
  const own = max(best, serverFloor);
  let mismatch: f64 = Infinity;
  side.choice = emitted;
  for (let entry = 0; entry < entries; entry++) {
    const slot = load<i32>(givenSlots + 4 * entry);
    const logprob = valueAt(givenLogprobs, entry);
    if (entry > 0 && slot === emitted) mismatch = min(mismatch, abs(max(logprob, serverFloor) - own));
    // Among tokens that share a text, only the emitted one's logprob is surely its own.
    if (entry > 0 && slot < 0) complete = false;
    if ((entry > 0 && (slot < 0 || slot === emitted)) || !(logprob > serverFloor)) continue;

    let place = ((slot * 0x2545f491) >> 8) & mask;
    let index = load<i32>(places + 4 * place) - base;
    while (index >= 0 && slotAt(index) !== slot) {
      place = (place + 1) & mask;
      index = load<i32>(places + 4 * place) - base;
    }
    if (index < 0) {
      index = joined++;
      store<i32>(places + 4 * place, base + index);
      store<i32>(slots + 4 * index, slot);
      store<f64>(golden.logprobs + 8 * index, -Infinity);
      store<f64>(candidate.logprobs + 8 * index, -Infinity);
    }
    const known = valueAt(logprobs, index);
    if (known === -Infinity && listed++ === 0) side.first = index;
    if (logprob > known) store<f64>(logprobs + 8 * index, logprob);

    // The emitted token can be a k+1st entry, far below the cut.
    if (entry > 0 && (logprob < lowest || lowest === 0)) lowest = logprob;
    if (logprob > best) {
      best = logprob;
      side.choice = slot;
    }
  }
  size = joined;
  side.size = listed;
  side.cut = complete && lowest !== 0 ? lowest : NaN;
  if (mismatch === Infinity) mismatch = lowest === 0 ? 0 : max<f64>(0, own - lowest);
  side.mismatch = emitted < 0 ? 0 : mismatch;
}
