import { leastLength, inside as policy } from "../judge/policy.ts";
import { median } from "../measure/statistics.ts";
import { distance, length, split, type Values } from "./distance.ts";
import type { Place, Sides } from "./side.ts";

/** Some columns of a query or a cached row. */
export interface Span {
  name: string;
  from: number;
  to: number;
}

/** One vector of both sides: a head's query, or a cached row. */
export interface VectorPair extends Place {
  head?: number;
  golden: Values;
  candidate: Values;
}

export type Differences = ReturnType<typeof differences>;

const { lone: loneVector, few: fewVectors, ofCoarse } = policy.vectors;
/** The most cached positions that are compared. */
const mostPositions = 40_000;

export function spanError({ golden, candidate }: VectorPair, { from, to }: Span, whole = length(golden)): number {
  const usual = leastLength * whole * Math.sqrt((to - from) / golden.length);
  return distance(golden, candidate, usual, from, Math.min(to, golden.length));
}

/** A coarse format allows more than `least`, but only as much as most vectors show that they need, and `most`. */
export function differences(all: VectorPair[], spans: Span[], [least, most]: [number, number]) {
  // What the golden itself holds as NaN proves nothing about the candidate.
  const lengths = all.map(({ golden }) => length(golden));
  const pairs = all.filter((_, at) => Number.isFinite(lengths[at]));
  const finite = lengths.filter(Number.isFinite);
  const bySpan = spans.map((span) => pairs.map((pair, at) => spanError(pair, span, finite[at])));
  const limit = Math.max(least, ofCoarse * most, Math.min(most, loneVector * median(bySpan.flat())));
  const cells = spans.flatMap((span, index) => {
    const errors = bySpan[index]!;
    const allowed = median(errors) > limit ? limit : loneVector * limit;
    const over = errors.flatMap((error, at) => (error > allowed ? [{ span, pair: pairs[at]!, error }] : []));
    // Where a vector mostly cancels, 8-bit noise is large beside it. That happens to few of them.
    return over.length > pairs.length * fewVectors ? over : over.filter(({ error }) => error > loneVector * most);
  });
  const wrong = new Set(cells.map(({ pair }) => pair));
  return {
    pairs,
    spans,
    limit,
    /** The median over all vectors. */
    error: median(pairs.map(({ golden, candidate }) => distance(golden, candidate))),
    wrongSpans: [...new Set(cells.map(({ span }) => span))],
    wrong: pairs.filter((pair) => wrong.has(pair)),
    /** The median over the wrong spans of the wrong vectors. */
    wrongError: median(cells.map(({ error }) => error)),
  };
}

export async function queryPairs({ golden, candidate }: Sides, places: Place[]): Promise<VectorPair[]> {
  const pairs: VectorPair[] = [];
  for (const place of places) {
    const theirs = split(await candidate.query(place), golden.heads);
    for (const [head, own] of split(await golden.query(place), golden.heads).entries())
      pairs.push({ ...place, head, golden: own, candidate: theirs[head]! });
  }
  return pairs;
}

/** Every position up to each case's last place. Cases come in the order of `places`, until there are enough. */
export async function cachePairs(sides: Sides, role: "kvPages" | "indexerPages", places: Place[]) {
  const lengths = new Map<number, number>();
  for (const place of places) lengths.set(place.case, Math.max(lengths.get(place.case) ?? 0, place.position + 1));
  const pairs: VectorPair[] = [];
  for (const [index, rows] of lengths) {
    if (pairs.length > mostPositions) break;
    const ours = (await sides.golden.caches[role][index]?.read(rows)) ?? [];
    const theirs = (await sides.candidate.caches[role][index]?.read(rows)) ?? [];
    for (const [position, golden] of ours.entries())
      if (theirs[position]?.length === golden.length)
        pairs.push({ case: index, position, golden, candidate: theirs[position] });
  }
  return pairs;
}
