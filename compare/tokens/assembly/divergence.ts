import { candidate, golden, size, slotAt, valueAt } from "./join";
import { leastMass, massOf } from "./mass";
import { results } from "./results";

/**
 * KL(golden || candidate) over the tokens that both list and three pools: listed by the golden only, by the candidate
 * only, and by neither. A side's unlisted mass is spread to agree with the other side as far as its cut allows.
 */
export function divergence(): void {
  const pCut = massOf(golden.cut);
  const qCut = massOf(candidate.cut);
  let sum: f64 = 0;
  let pShared: f64 = 0;
  let qShared: f64 = 0;
  let pOnly: f64 = 0;
  let qOnly: f64 = 0;
  let weighted: f64 = 0;
  let weightedSlot = golden.choice;
  for (let index = 0; index < size; index++) {
    const a = valueAt(golden.logprobs, index);
    const b = valueAt(candidate.logprobs, index);
    const p = valueAt(golden.masses, index);
    const q = valueAt(candidate.masses, index);
    let difference: f64;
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
      // Which is larger cannot be predicted, and the bits of positive doubles compare without a branch.
      difference = reinterpret<f64>(max(reinterpret<i64>(p), reinterpret<i64>(q))) * abs(a - b);
    }
    if (difference > weighted) {
      weighted = difference;
      weightedSlot = slotAt(index);
    }
  }

  const pTail = max(1 - pShared - pOnly, leastMass);
  const qTail = max(1 - qShared - qOnly, leastMass);
  const qHidden = min(<f64>(size - candidate.size) * qCut, (qTail * pOnly) / (pOnly + pTail));
  const pHidden = min(<f64>(size - golden.size) * pCut, (pTail * qOnly) / (qOnly + qTail));
  sum += term(pOnly, qHidden) + term(pHidden, qOnly) + term(pTail - pHidden, qTail - qHidden);
  // The totals are 1 unless a side holds logits or rounded figures.
  const pTotal = pShared + pOnly + pTail;
  results.kl = max<f64>(0, sum / pTotal + Math.log((qShared + qOnly + qTail) / pTotal));
  results.shift = Math.log(qShared / pShared);
  results.weighted = weighted;
  results.weightedSlot = weightedSlot;
}

function term(p: f64, q: f64): f64 {
  return p > 0 && q > 0 ? p * (Math.log(p) - Math.log(q)) : 0;
}
