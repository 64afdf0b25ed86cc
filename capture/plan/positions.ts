import { type PlannedCase, rowCount } from "../suites/cases.ts";

export type Place = [planned: PlannedCase, position: number];

/** An array over a case's positions. */
export function filled(planned: PlannedCase, value: number): Int32Array {
  return new Int32Array(rowCount(planned)).fill(value);
}

/** Writes a value into a case's array at those of the places that are its own. */
export function markPlaces({ name }: PlannedCase, marks: Int32Array, places: Place[], value: number): Int32Array {
  for (const [owner, position] of places) if (owner.name === name) marks[position] = value;
  return marks;
}

/** Spreads fractions evenly over 0 to 1 however many are taken, with no period that a page size could share. */
const spread = (index: number) => ((index + 1) * 0.6180339887) % 1;

/**
 * Real rows for the banks: a prefill row from each case in turn, and every sixth from a decode step. The first
 * positions are avoided, because the huge activations of an attention sink would swamp whatever is pinned beside them.
 */
export function samplePlaces(cases: PlannedCase[], amount: number): Place[] {
  const longestFirst = longest(cases, amount);
  const ranked = longestFirst.map((planned, rank) =>
    Array.from({ length: 2 * amount }, (_, round) => {
      const from = (round + rank) % 6 === 5 ? planned.promptLength : Math.min(4, planned.promptLength - 1);
      return from + Math.floor(spread(round * 7 + rank) * (rowCount(planned) - from));
    }),
  );
  return inTurns(longestFirst, ranked, amount);
}

/** Positions whose rows are worth keeping whole, most telling first: ends of phases, edges of kernels, then any. */
export function wholePlaces(cases: PlannedCase[], edges: number[], amount: number): Place[] {
  const longestFirst = longest(cases, amount);
  const ranked = longestFirst.map((planned) => {
    const [prompt, rows] = [planned.promptLength, rowCount(planned)];
    const around = edges.filter((edge) => edge < rows).flatMap((edge) => [edge, edge - 1]);
    const anywhere = Array.from({ length: amount }, (_, at) => Math.floor(spread(at) * rows));
    return [prompt - 1, prompt, rows - 1, ...around, 0, ...anywhere];
  });
  // Were all of a large suite's cases to start together, the ends of their prompts would take every place.
  return inTurns(longestFirst, ranked, amount, (at) => 3 * Math.floor(at / 10));
}

function longest(cases: PlannedCase[], amount: number): PlannedCase[] {
  return cases.toSorted((a, b) => b.promptLength - a.promptLength).slice(0, amount);
}

/** Takes from each case's ranking in turn. A long case gets more turns, since more can go wrong in it. */
function inTurns(cases: PlannedCase[], rankings: number[][], amount: number, delayOf = (_: number) => 0): Place[] {
  const offers = cases.flatMap((planned, at) =>
    [...new Set(rankings[at])]
      .filter((position) => position < rowCount(planned))
      .map((position, rank) => ({ planned, position, turn: (delayOf(at) + rank) / Math.sqrt(rowCount(planned)) })),
  );
  return offers
    .sort((a, b) => a.turn - b.turn)
    .slice(0, amount)
    .map(({ planned, position }) => [planned, position]);
}
