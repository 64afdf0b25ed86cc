import { type JoinedStep, leastMass, massOf } from "./joined-step.ts";

const term = (p: number, q: number) => (p > 0 && q > 0 ? p * (Math.log(p) - Math.log(q)) : 0);

/**
 * KL(golden || candidate) over the tokens that both list and three pools: listed by the golden only, by the candidate
 * only, and by neither. A side's unlisted mass is spread to agree with the other side as far as its cut allows.
 */
export function divergence({ golden, candidate, size }: JoinedStep) {
  let sum = 0;
  let pShared = 0;
  let qShared = 0;
  let pOnly = 0;
  let qOnly = 0;
  let weighted = 0;
  let weightedAt = 0;
  for (let at = 0; at < size; at++) {
    const a = golden.logprobs[at]!;
    const b = candidate.logprobs[at]!;
    const p = massOf(a);
    const q = massOf(b);
    let difference: number;
    if (a === -Infinity) {
      qOnly += q;
      difference = q * (b - golden.cut);
    } else if (b === -Infinity) {
      pOnly += p;
      difference = p * (a - candidate.cut);
    } else {
      pShared += p;
      qShared += q;
      sum += p * (a - b);
      difference = Math.max(p, q) * Math.abs(a - b);
    }
    if (!(difference > weighted)) continue;
    weighted = difference;
    weightedAt = at;
  }

  const [pTail, qTail] = [Math.max(1 - pShared - pOnly, leastMass), Math.max(1 - qShared - qOnly, leastMass)];
  const qHidden = Math.min((size - candidate.size) * massOf(candidate.cut), (qTail * pOnly) / (pOnly + pTail));
  const pHidden = Math.min((size - golden.size) * massOf(golden.cut), (pTail * qOnly) / (qOnly + qTail));
  sum += term(pOnly, qHidden) + term(pHidden, qOnly) + term(pTail - pHidden, qTail - qHidden);
  // The totals are 1 unless a side holds logits or rounded figures.
  const pTotal = pShared + pOnly + pTail;
  const kl = Math.max(0, sum / pTotal + Math.log((qShared + qOnly + qTail) / pTotal));
  return { kl, shift: Math.log(qShared / pShared), weighted, weightedAt };
}
