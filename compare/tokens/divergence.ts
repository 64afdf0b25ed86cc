import { type Distribution, leastMass } from "./distribution.ts";

export interface Divergence {
  kl: number;
  /** The logarithm of the candidate's mass over the golden's, on the tokens that both list. NaN with none. */
  shift: number;
  /** The token with the largest probability-weighted difference, and that difference. */
  weightedSlot: number;
  weighted: number;
}

/**
 * KL(golden || candidate) over the tokens that both list and three pools: listed by the golden only, by the candidate
 * only, and by neither. A side's unlisted mass is spread to agree with the other side as far as its cut allows.
 */
export function divergence(golden: Distribution, candidate: Distribution): Divergence {
  let sum = 0;
  let pShared = 0;
  let qShared = 0;
  let pOnly = 0;
  let qOnly = 0;
  let shared = 0;
  let weighted = 0;
  let weightedSlot = golden.choice;
  for (let index = 0; index < golden.size; index++) {
    const slot = golden.slots[index]!;
    const a = golden.logprobs[index]!;
    const other = candidate.indexOf(slot);
    const b = other < 0 ? Math.min(a, candidate.cut) : candidate.logprobs[other]!;
    const p = massOf(a);
    const q = a === b ? p : massOf(b);
    if (other < 0) pOnly += p;
    else {
      shared++;
      pShared += p;
      qShared += q;
      sum += p * (a - b);
    }
    const difference = Math.max(p, q) * Math.abs(a - b);
    if (difference > weighted) {
      weighted = difference;
      weightedSlot = slot;
    }
  }
  for (let index = 0; shared < candidate.size && index < candidate.size; index++) {
    const slot = candidate.slots[index]!;
    if (golden.indexOf(slot) >= 0) continue;
    const b = candidate.logprobs[index]!;
    const q = massOf(b);
    qOnly += q;
    if (q * (b - golden.cut) > weighted) {
      weighted = q * (b - golden.cut);
      weightedSlot = slot;
    }
  }

  const pTail = Math.max(1 - pShared - pOnly, leastMass);
  const qTail = Math.max(1 - qShared - qOnly, leastMass);
  const qHidden = Math.min((golden.size - shared) * massOf(candidate.cut), (qTail * pOnly) / (pOnly + pTail));
  const pHidden = Math.min((candidate.size - shared) * massOf(golden.cut), (pTail * qOnly) / (qOnly + qTail));
  sum += term(pOnly, qHidden) + term(pHidden, qOnly) + term(pTail - pHidden, qTail - qHidden);
  // The totals are 1 unless a side holds logits or rounded figures.
  const pTotal = pShared + pOnly + pTail;
  const kl = Math.max(0, sum / pTotal + Math.log((qShared + qOnly + qTail) / pTotal));
  return { kl, shift: Math.log(qShared / pShared), weightedSlot, weighted };
}

/** Keeps sums of probabilities finite and above zero, whatever a file holds. */
function massOf(logprob: number): number {
  return Math.exp(Math.max(-300, Math.min(logprob, 300)));
}

function term(p: number, q: number): number {
  return p > 0 && q > 0 ? p * (Math.log(p) - Math.log(q)) : 0;
}
