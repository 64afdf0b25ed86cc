import type { Distribution } from "./distribution.ts";

export interface LogitError {
  /** How many tokens both sides list. */
  shared: number;
  /** Root mean square difference, less the offset that softmax ignores. */
  error: number;
  /** The largest logprob difference, and its token. */
  largest: number;
  largestSlot: number;
  /** The logarithm of the candidate's spread over the golden's. Unlike a slope, it favours neither side. Or NaN. */
  gain: number;
  correlation: number;
}

/** A token that one side lists above the other side's cut differs by at least that much, and counts so. */
export function logitError(golden: Distribution, candidate: Distribution): LogitError {
  let shared = 0;
  let sumA = 0;
  let sumD = 0;
  let sumAA = 0;
  let sumAD = 0;
  let sumDD = 0;
  let lost = 0;
  let lostSquares = 0;
  let largest = 0;
  let largestSlot = golden.choice;
  for (let index = 0; index < golden.size; index++) {
    const slot = golden.slots[index]!;
    const other = candidate.indexOf(slot);
    if (other < 0) continue;
    const a = golden.logprobs[index]! - golden.logprobs[0]!;
    const d = candidate.logprobs[other]! - golden.logprobs[index]!;
    shared++;
    sumA += a;
    sumD += d;
    sumAA += a * a;
    sumAD += a * d;
    sumDD += d * d;
    if (Math.abs(d) > largest) {
      largest = Math.abs(d);
      largestSlot = slot;
    }
  }
  for (let side = 0; side < 2; side++) {
    const own = side === 0 ? golden : candidate;
    const other = side === 0 ? candidate : golden;
    for (let index = 0; shared < own.size && index < own.size; index++) {
      const excess = own.logprobs[index]! - other.cut;
      if (excess <= 0 || other.indexOf(own.slots[index]!) >= 0) continue;
      lost++;
      lostSquares += excess * excess;
      if (excess > largest) {
        largest = excess;
        largestSlot = own.slots[index]!;
      }
    }
  }

  const dd = shared > 1 ? Math.max(0, sumDD - (sumD * sumD) / shared) : sumDD;
  const aa = sumAA - (sumA * sumA) / shared;
  const ab = aa + sumAD - (sumA * sumD) / shared;
  const bb = 2 * ab - aa + dd;
  const spread = shared > 1 && aa > 1e-9 && bb > 1e-9;
  return {
    shared,
    error: Math.sqrt((dd + lostSquares) / Math.max(1, shared + lost)),
    largest,
    largestSlot,
    gain: spread ? Math.log(bb / aa) / 2 : Number.NaN,
    correlation: spread ? Math.min(1, ab / Math.sqrt(aa * bb)) : Number.NaN,
  };
}

/** The spacing of logits that were rounded to a short format: the power of two that divides every gap. Else 0. */
export function logitSpacing({ logprobs, size }: Distribution): number {
  const finest = 64;
  if (size < 4) return 0;
  let bits = 0;
  for (let index = 1; index < size; index++) {
    const gap = Math.abs(logprobs[index]! - logprobs[0]!) * finest;
    const whole = (gap + 0.5) | 0;
    if (Math.abs(gap - whole) > 0.01) return 0;
    bits |= whole;
  }
  // Logits of 256 and more, which bf16 spaces wider than 1, do not occur in sound models.
  return Math.min(1, Math.abs(bits & -bits) / finest);
}
