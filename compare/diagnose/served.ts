// Faults that depend on how the candidate was served: on drafts, or on its data-parallel rank.

import type { CasePair } from "../align/cases.ts";
import { pick } from "../measure/statistics.ts";
import type { Rule, Split } from "./split.ts";

/** By position, a row's place among its request's rows in a step that verified drafts. 0 is the row before them. */
function verifiedPlaces({ schedule, promptLength }: CasePair): Map<number, number> {
  const places = new Map<number, number>();
  for (const [, , first, rows] of schedule?.spans ?? []) {
    if (first < promptLength) continue;
    // A rejected draft's position comes again, and the later row is the one that was kept.
    if (rows === 1) places.delete(first);
    else for (let place = 0; place < rows; place++) places.set(first + place, place);
  }
  return places;
}

export function verifySteps({ sample }: Split): Rule[] {
  const places = sample.cases.map(verifiedPlaces);
  if (places.every(({ size }) => size === 0)) return [];
  const placeOf = (row: number) => places[sample.case[row]!]!.get(sample.position[row]!) ?? -1;
  return [
    { pattern: "phase", text: "decode steps that verify drafts only", holds: (row) => placeOf(row) >= 0 },
    { pattern: "phase", text: "the drafts' rows of steps that verify drafts only", holds: (row) => placeOf(row) > 0 },
  ];
}

export function dataParallelRank({ sample, bad }: Split): Rule[] {
  const rankOf = (index: number) => sample.cases[index]!.rank;
  const spoiled = [...new Set(pick(sample.case, bad))];
  const rank = rankOf(spoiled[0]!);
  // One case alone could as well be to blame itself.
  if (rank === undefined || spoiled.length < 2) return [];
  const text = `cases on data-parallel rank ${rank} only`;
  return [{ pattern: "cases", text, holds: (row) => rankOf(sample.case[row]!) === rank }];
}
