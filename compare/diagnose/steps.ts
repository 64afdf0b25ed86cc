// Faults that depend on what else was in an engine step, by the schedule that the candidate recorded.

import { groupBy } from "../../harness/group.ts";
import type { CasePair } from "../align/cases.ts";
import type { Sample } from "../judge/sample.ts";
import { keep, largest, pick } from "../measure/statistics.ts";
import { bestStarts, type Clause, type Rule, type Split } from "./split.ts";

/** Fewer wrong rows than this could lie in a batch by chance. */
const fewestRows = 8;

/** Wrong only in cases that shared steps, although cases that ran alone reach the same positions. */
export function onlyInBatches({ sample, all, bad }: Split): Clause | undefined {
  const inBatch = (row: number) => isBatched(sample.cases[sample.case[row]!]!);
  const together = keep(bad, inBatch);
  if (together.length < Math.max(fewestRows, 0.98 * bad.length)) return undefined;
  const alone = keep(all, (row) => !inBatch(row));
  const reached = new Set(pick(sample.position, alone));
  if (keep(together, (row) => reached.has(sample.position[row]!)).length < together.length / 2) return undefined;
  // In one case alone its prompt could be to blame, unless that prompt also ran by itself.
  const promptsOf = (rows: Int32Array) =>
    [...new Set(pick(sample.case, rows))].map((index) => sample.cases[index]!.promptIds?.join());
  const wrong = promptsOf(together);
  if (wrong.length === 1 && !promptsOf(alone).includes(wrong[0])) return undefined;
  return { pattern: "batched", text: "only in batches: cases that ran alone are right" };
}

/** A kernel that holds N rows an expert spoils all the rows of a fuller expert, or only those past the first N. */
export function expertLoad({ sample, all, bad }: Split): Rule[] {
  if (!sample.expertsOf) return [];
  const { size, load, rank } = countInSteps(sample);
  const isBad = new Set(bad);
  const known = keep(all, (row) => size[row]! > 0);
  const [wrong, right] = [keep(known, (row) => isBad.has(row)), keep(known, (row) => !isBad.has(row))];
  // Where no step as large is right, the size of the step explains as much.
  const largestRight = largest(pick(size, right));
  if (!wrong.some((row) => size[row]! <= largestRight)) return [];

  const rule = (counts: Int32Array, words: (bound: string) => string): Rule[] => {
    const [low, high] = bestStarts(counts, known, wrong).map((start) => start - 1) as [number, number];
    if (low <= 0) return [];
    const text = low === high ? words(String(low)) : `${words("N")}, where N is ${low} to ${high}`;
    // A schedule does not say which rows of a batch met in a step, so they count neither for a bound nor against it.
    return [{ pattern: "expert-load", text, holds: (row) => (size[row]! > 0 ? counts[row]! > low : isBad.has(row)) }];
  };
  return [
    ...rule(load, (bound) => `experts with more than ${bound} rows in one step`),
    ...rule(rank, (bound) => `an expert's rows past its first ${bound} in one step`),
  ];
}

function isBatched({ group, schedule }: CasePair): boolean {
  if (!schedule || group === undefined) return group !== undefined;
  return schedule.mixed || schedule.batchRows.some((rows) => rows > 1 && !schedule.chunks.includes(rows));
}

/** Per row: the rows of its step, those of its fullest expert there, and how many of them it is behind. 0 if unknown. */
function countInSteps({ cases, case: caseOf, position, expertsOf }: Sample) {
  const perRow = () => new Int32Array(position.length);
  const [size, load, rank] = [perRow(), perRow(), perRow()];
  for (const [index, rows] of groupBy(position.keys(), (row) => caseOf[row]!)) {
    const pair = cases[index]!;
    if (!pair.schedule || isBatched(pair)) continue;
    let end = pair.schedule.cached;
    const ends = [end, ...pair.schedule.chunks.map((chunk) => (end += chunk))];
    const stepOf = (row: number) =>
      position[row]! < end ? ends.findIndex((own) => position[row]! < own) : ends.length + position[row]!;
    rows.sort((a, b) => position[a]! - position[b]!);
    for (const step of groupBy(rows, stepOf).values()) {
      const counts: number[] = [];
      const fullest = (row: number) => expertsOf!(row)?.reduce((most, id) => Math.max(most, counts[id]!), 0) ?? 0;
      for (const row of step) {
        for (const id of expertsOf!(row) ?? []) counts[id] = (counts[id] ?? 0) + 1;
        rank[row] = fullest(row);
      }
      for (const row of step) [size[row], load[row]] = [step.length, fullest(row)];
    }
  }
  return { size, load, rank };
}
