import { candidate, golden, Side, size, slotAt, valueAt } from "./join";
import { results } from "./results";

/**
 * A token that one side lists above the other side's cut differs by at least that much, and counts so. Returns the
 * mean difference of the tokens that both list.
 */
export function logitError(): f64 {
  const origin = valueAt(golden.logprobs, 0);
  let sumA: f64 = 0;
  let sumD: f64 = 0;
  let sumAA: f64 = 0;
  let sumAD: f64 = 0;
  let sumDD: f64 = 0;
  let largest: f64 = 0;
  let largestSlot = golden.choice;
  for (let index = 0, end = golden.size; index < end; index++) {
    const other = valueAt(candidate.logprobs, index);
    if (other === -Infinity) continue;
    const a = valueAt(golden.logprobs, index) - origin;
    const d = other - valueAt(golden.logprobs, index);
    sumA += a;
    sumD += d;
    sumAA += a * a;
    sumAD += a * d;
    sumDD += d * d;
    if (abs(d) > largest) {
      largest = abs(d);
      largestSlot = slotAt(index);
    }
  }
  const shared = <f64>(golden.size + candidate.size - size);
  let lost: f64 = 0;
  let lostSquares: f64 = 0;
  for (let index = 0; shared < size && index < size; index++) {
    const a = valueAt(golden.logprobs, index);
    const b = valueAt(candidate.logprobs, index);
    if (a !== -Infinity && b !== -Infinity) continue;
    const excess = b === -Infinity ? a - candidate.cut : b - golden.cut;
    if (excess <= 0) continue;
    lost++;
    lostSquares += excess * excess;
    if (excess > largest) {
      largest = excess;
      largestSlot = slotAt(index);
    }
  }

  const dd = shared > 1 ? max<f64>(0, sumDD - (sumD * sumD) / shared) : sumDD;
  const aa = sumAA - (sumA * sumA) / shared;
  const ab = aa + sumAD - (sumA * sumD) / shared;
  const bb = 2 * ab - aa + dd;
  const spread = shared > 1 && aa > 1e-9 && bb > 1e-9;
  results.shared = shared;
  results.error = sqrt((dd + lostSquares) / max<f64>(1, shared + lost));
  results.largest = largest;
  results.largestSlot = largestSlot;
  results.gain = spread ? Math.log(bb / aa) / 2 : NaN;
  results.correlation = spread ? min<f64>(1, ab / sqrt(aa * bb)) : NaN;
  results.scatter = shared > 1 ? sqrt(dd / (shared - 1)) : 0;
  return shared > 0 ? sumD / shared : 0;
}

/** The spacing of logits that were rounded to a short format: the power of two that divides every gap. Else 0. */
export function logitSpacing(side: Side): f64 {
  const finest: f64 = 64;
  if (side.size < 4) return 0;
  const origin = valueAt(side.logprobs, side.first);
  let bits = 0;
  for (let index = 0; index < size; index++) {
    const logprob = valueAt(side.logprobs, index);
    if (logprob === -Infinity) continue;
    const gap = abs(logprob - origin) * finest;
    const whole = <i32>(gap + 0.5);
    if (abs(gap - <f64>whole) > 0.01) return 0;
    bits |= whole;
  }
  // Logits of 256 and more, which bf16 spaces wider than 1, do not occur in sound models.
  return min<f64>(1, <f64>(bits & -bits) / finest);
}
