import { candidate, golden, Side, size, valueAt } from "./join";
import { results } from "./results";

/** Tokens nearer to the cut than this are tied with it, and either may be listed. */
const tie: f64 = 1e-3;

/** Counts the tokens that are missing from the other side's list. `offset` is what the candidate adds to every logprob. */
export function lostTokens(offset: f64): void {
  results.scatter = max(results.scatter, results.spacing / 2);
  results.lost = results.lostByNoise = results.lostHeight = 0;
  addLost(golden, candidate, candidate.cut - offset);
  addLost(candidate, golden, golden.cut + offset);
}

function addLost(side: Side, other: Side, cut: f64): void {
  const scatter = results.scatter;
  let byNoise: f64 = 0;
  for (let index = 0; index < size; index++) {
    const height = valueAt(side.logprobs, index) - cut;
    if (!(height > tie)) continue;
    // The chance that noise takes a token below the cut, under a tail that falls off far more slowly than a normal one.
    const share = scatter / (scatter + height);
    byNoise += 0.5 * share * share;
    if (valueAt(other.logprobs, index) !== -Infinity) continue;
    results.lost += 1;
    results.lostHeight = max(results.lostHeight, height);
  }
  results.lostByNoise += byNoise;
}
