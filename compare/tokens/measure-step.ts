import { tokens as policy } from "../judge/policy.ts";
import { divergence } from "./divergence.ts";
import type { JoinedStep, Listed } from "./joined-step.ts";
import type { ScoredSteps } from "./steps.ts";

/** Fills one row of `scored`. Each column is named, since a loop over their names takes a tenth of a long comparison. */
export function measureStep(joined: JoinedStep, scored: ScoredSteps, row: number): void {
  const { golden, candidate, size } = joined;
  const [masses, logits] = [divergence(joined), logitError(joined)];
  const spacing = Math.max(logitSpacing(golden, size), logitSpacing(candidate, size));
  const scatter = Math.max(logits.noise, spacing / 2);
  const ours = lostTokens(golden, candidate, size, candidate.cut - logits.offset, scatter);
  const theirs = lostTokens(candidate, golden, size, golden.cut + logits.offset, scatter);
  scored.kl[row] = masses.kl;
  scored.shift[row] = masses.shift;
  scored.weighted[row] = masses.weighted;
  scored.error[row] = logits.error;
  scored.gain[row] = logits.gain;
  scored.correlation[row] = logits.correlation;
  scored.largest[row] = logits.largest;
  scored.shared[row] = logits.shared;
  scored.spacing[row] = spacing;
  scored.scatter[row] = scatter;
  scored.goldenListed[row] = golden.size;
  scored.candidateListed[row] = candidate.size;
  scored.goldenMismatch[row] = golden.mismatch;
  scored.candidateMismatch[row] = candidate.mismatch;
  scored.lost[row] = ours.lost + theirs.lost;
  scored.lostByNoise[row] = ours.byNoise + theirs.byNoise;
  scored.lostHeight[row] = Math.max(ours.highest, theirs.highest);
  scored.lead[row] =
    golden.choice === candidate.choice
      ? Number.NaN
      : Math.max(leadOver(golden, candidate.choice, joined), leadOver(candidate, golden.choice, joined));
}

/** `offset` is what the candidate adds to every logprob. */
export function logitError({ golden, candidate, size }: JoinedStep) {
  const origin = golden.logprobs[0]!;
  // V8 boxes, at every addition, a float that was declared by destructuring.
  let sumA = 0;
  let sumD = 0;
  let sumAA = 0;
  let sumAD = 0;
  let sumDD = 0;
  let lost = 0;
  let lostSquares = 0;
  let largest = 0;
  let largestAt = 0;
  for (let at = 0; at < size; at++) {
    const a = golden.logprobs[at]!;
    const b = candidate.logprobs[at]!;
    let apart = Math.abs(b - a);
    if (a === -Infinity || b === -Infinity) {
      // A token that one side lists above the other side's cut differs by at least that much.
      apart = Math.max(0, b === -Infinity ? a - candidate.cut : b - golden.cut);
      lost += Number(apart > 0);
      lostSquares += apart * apart;
    } else {
      sumA += a - origin;
      sumD += b - a;
      sumAA += (a - origin) * (a - origin);
      sumAD += (a - origin) * (b - a);
      sumDD += apart * apart;
    }
    if (!(apart > largest)) continue;
    largest = apart;
    largestAt = at;
  }
  const shared = golden.size + candidate.size - size;
  const dd = shared > 1 ? Math.max(0, sumDD - (sumD * sumD) / shared) : sumDD;
  const aa = sumAA - (sumA * sumA) / shared;
  const ab = aa + sumAD - (sumA * sumD) / shared;
  const bb = 2 * ab - aa + dd;
  const spread = shared > 1 && aa > 1e-9 && bb > 1e-9;
  return {
    shared,
    error: Math.sqrt((dd + lostSquares) / Math.max(1, shared + lost)),
    largest,
    largestAt,
    gain: spread ? Math.log(bb / aa) / 2 : Number.NaN,
    correlation: spread ? Math.min(1, ab / Math.sqrt(aa * bb)) : Number.NaN,
    noise: shared > 1 ? Math.sqrt(dd / (shared - 1)) : 0,
    offset: shared > 0 ? sumD / shared : 0,
  };
}

/** The spacing of logits that were rounded to a short format: the power of two that divides every gap. Else 0. */
function logitSpacing({ logprobs, size: listed }: Listed, size: number): number {
  const { finest, within, fewestTokens } = policy.spacing;
  let origin = -Infinity;
  let bits = 0;
  for (let at = 0; listed >= fewestTokens && at < size; at++) {
    if (logprobs[at] === -Infinity) continue;
    if (origin === -Infinity) origin = logprobs[at]!;
    const gap = Math.abs(logprobs[at]! - origin) / finest;
    const whole = (gap + 0.5) | 0;
    if (Math.abs(gap - whole) > within) return 0;
    bits |= whole;
  }
  // Logits of 256 and more, which bf16 spaces wider than 1, do not occur in sound models.
  return Math.min(1, (bits & -bits) * finest);
}

/** The tokens of one side that are above the other side's `cut`, and missing from its list. */
function lostTokens(side: Listed, other: Listed, size: number, cut: number, scatter: number) {
  let lost = 0;
  let byNoise = 0;
  let highest = 0;
  for (let at = 0; at < size; at++) {
    const height = side.logprobs[at]! - cut;
    if (!(height > policy.lost.tie)) continue;
    // The chance that noise takes a token below the cut, under a tail that falls off far more slowly than a normal one.
    const share = scatter / (scatter + height);
    byNoise += 0.5 * share * share;
    if (other.logprobs[at] !== -Infinity) continue;
    lost++;
    highest = Math.max(highest, height);
  }
  return { lost, byNoise, highest };
}

function leadOver({ logprobs, choice, cut }: Listed, rival: number, { slots, size }: JoinedStep): number {
  const logprobOf = (slot: number) => logprobs[slots.subarray(0, size).indexOf(slot)] ?? -Infinity;
  const [favourite, other] = [logprobOf(choice), logprobOf(rival)];
  return favourite === -Infinity ? 0 : Math.max(0, favourite - (other === -Infinity ? cut : other));
}
