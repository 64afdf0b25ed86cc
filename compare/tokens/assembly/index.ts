// Measures one step. ../joined-step.ts is the only caller.
import { divergence } from "./divergence";
import { candidate, clear, golden, join, Side, size, slotAt, valueAt } from "./join";
import { logitError, logitSpacing } from "./logit-error";
import { lostTokens } from "./lost";
import { weigh } from "./mass";
import { results } from "./results";

export { givenLogprobs, givenSlots, reserve, slotAt } from "./join";
export { results } from "./results";

/** `choice` counts only where the step was `forced`. */
export function readGolden(entries: i32, forced: bool, choice: i32): void {
  clear();
  join(golden, entries);
  if (forced) golden.choice = choice;
}

/** Returns how many tokens either side lists. */
export function readCandidate(entries: i32, forced: bool, choice: i32): i32 {
  join(candidate, entries);
  if (forced) candidate.choice = choice;
  return size;
}

export function candidateChoice(): i32 {
  return candidate.choice;
}

export function logprobAt(ofGolden: bool, index: i32): f64 {
  return valueAt((ofGolden ? golden : candidate).logprobs, index);
}

export function measure(): void {
  weigh(golden);
  weigh(candidate);
  divergence();
  const offset = logitError();
  results.spacing = max(logitSpacing(golden), logitSpacing(candidate));
  lostTokens(offset);
  results.goldenListed = golden.size;
  results.candidateListed = candidate.size;
  results.goldenMismatch = golden.mismatch;
  results.candidateMismatch = candidate.mismatch;
  results.lead =
    golden.choice === candidate.choice
      ? NaN
      : max(leadOver(golden, candidate.choice), leadOver(candidate, golden.choice));
}

function leadOver(side: Side, rival: i32): f64 {
  const favourite = logprobOf(side, side.choice);
  const other = logprobOf(side, rival);
  return favourite === -Infinity ? 0 : max<f64>(0, favourite - (other === -Infinity ? side.cut : other));
}

function logprobOf(side: Side, slot: i32): f64 {
  for (let index = 0; index < size; index++) if (slotAt(index) === slot) return valueAt(side.logprobs, index);
  return -Infinity;
}
