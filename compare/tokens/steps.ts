/** What is measured at each step. */
const measureNames = [
  "prompt",
  "step",
  "kl",
  // Root mean square difference, less the offset that softmax ignores.
  "error",
  // The logarithm of the candidate's spread over the golden's. Unlike a slope, it favours neither side. Or NaN.
  "gain",
  "correlation",
  // The logarithm of the candidate's mass over the golden's, on the tokens that both list. NaN with none.
  "shift",
  // The largest logprob difference, and the largest probability-weighted one.
  "largest",
  "weighted",
  "spacing",
  // How many different tokens each side gives a logprob, and how many both do.
  "goldenListed",
  "candidateListed",
  "shared",
  // Where the sides prefer different tokens: the larger lead that one's favourite has over the other's. Else NaN.
  "lead",
  // The noise of the tokens that both list, and at least half of the spacing.
  "scatter",
  // How many tokens one side puts above the other's cut and the other does not list, and how many that noise would.
  "lost",
  "lostByNoise",
  // How far above that cut the highest of them is.
  "lostHeight",
  // How far the emitted token's logprob is from what the same side's list says of it.
  "goldenMismatch",
  "candidateMismatch",
] as const;

/** Every scored step of a run, in columns: an object per step would take three times the memory. */
export type ScoredSteps = Record<(typeof measureNames)[number], Float64Array>;

export function scoredSteps(rows: number): ScoredSteps {
  return Object.fromEntries(measureNames.map((name) => [name, new Float64Array(rows)])) as ScoredSteps;
}

/** The rows from `from` up to `to`. */
export interface Span {
  from: number;
  to: number;
}

export function rowsWhere({ from, to }: Span, applies: (row: number) => boolean): number[] {
  const rows: number[] = [];
  for (let row = from; row < to; row++) if (applies(row)) rows.push(row);
  return rows;
}

export function fewerListed({ goldenListed, candidateListed }: ScoredSteps, row: number): number {
  return Math.min(goldenListed[row]!, candidateListed[row]!);
}

/** The rows of the few largest sizes in falling order, without sorting the rest. */
export function largestRows(sizes: ArrayLike<number>, amount: number, span?: Span): number[] {
  const { from, to } = span ?? { from: 0, to: sizes.length };
  const kept: number[] = [];
  for (let row = from; row < to; row++) {
    let at = kept.length;
    while (at > 0 && sizes[kept[at - 1]!]! < sizes[row]!) at--;
    if (at < amount) kept.splice(at, 0, row);
    if (kept.length > amount) kept.pop();
  }
  return kept;
}
