import { numbered } from "../../harness/format.ts";
import { expertCount } from "../judge/groupings.ts";
import { groups } from "../judge/policy.ts";
import { distinctRows, isDecode } from "../judge/sample.ts";
import { largest, pick, rowsWhere } from "../measure/statistics.ts";
import { dataParallelRank, verifySteps } from "./served.ts";
import { bestStarts, type Rule, type Split } from "./split.ts";
import { expertLoad } from "./steps.ts";

/** Each proposes rules from the wrong rows. Among rules that fit equally well, the earlier one wins. */
export const proposers: ((split: Split) => Rule[])[] = [
  verifySteps,
  phase,
  experts,
  period,
  onset,
  expertLoad,
  dataParallelRank,
  cases,
  range,
];

/** A rule is no answer unless it holds for this share of the wrong rows. */
export const coveredShare = 0.9;

export const clearlyBetter = 0.01;

/** From 0 to 1: how well a rule that holds for `members` rows, `hits` of them wrong, picks out the wrong rows. */
export function fitOf(hits: number, members: number, wrong: number): number {
  return hits >= coveredShare * wrong && hits >= 0.7 * members ? (2 * hits) / (members + wrong) : 0;
}

function phase({ sample }: Split): Rule[] {
  return [true, false].map((decode) => ({
    pattern: "phase",
    text: `${decode ? "decode" : "prefill"} rows only`,
    holds: (row) => isDecode(sample, row) === decode,
  }));
}

function experts({ sample, all, bad }: Split): Rule[] {
  const { expertsOf: ofRow } = sample;
  if (!ofRow) return [];
  const length = expertCount(sample);
  const tally = (rows: Iterable<number>) => {
    const counts = new Int32Array(length);
    for (const row of rows) for (const expert of ofRow(row) ?? []) counts[expert]!++;
    return counts;
  };
  const [reached, spoiled] = [tally(all), tally(bad)];
  const blamed: number[] = [];
  const rules: Rule[] = [];
  // Experts that often share rows with the faulty one look guilty until its rows are taken away.
  for (let rest = bad; rest.length > 0.02 * bad.length && blamed.length < reached.length / 2; ) {
    const worth = Array.from(tally(rest), (rows, expert) =>
      spoiled[expert]! >= 0.7 * reached[expert]! ? rows * (spoiled[expert]! / reached[expert]!) ** 2 || 0 : 0,
    );
    const expert = worth.indexOf(Math.max(...worth));
    if (!worth[expert]) break;
    blamed.push(expert);
    rest = rest.filter((row) => !ofRow(row)?.includes(expert));
    const named = new Set(blamed);
    const text = `rows routed to ${numbered("expert", named)}`;
    // Any few rows could be explained by as many experts.
    if (named.size === 1 || 2 * named.size <= distinctRows(sample, bad))
      rules.push({ pattern: "experts", text, holds: (row) => ofRow(row)?.some((id) => named.has(id)) ?? false });
  }
  return rules;
}

/** How many of these rows lie at each position. */
function countByPosition(position: Int32Array, rows: Int32Array): Int32Array {
  const counts = new Int32Array(largest(position) + 1);
  for (const row of rows) counts[position[row]!]!++;
  return counts;
}

function byOffset(byPosition: Int32Array, period: number): Int32Array {
  const counts = new Int32Array(period);
  for (let at = 0; at < byPosition.length; at++) counts[at % period]! += byPosition[at]!;
  return counts;
}

/** Proposes only the periods that fit better than all shorter ones. */
function period({ sample: { position }, all, bad }: Split): Rule[] {
  const positions = new Set(pick(position, bad)).size;
  const [ofAll, ofBad] = [countByPosition(position, all), countByPosition(position, bad)];
  const rules: Rule[] = [];
  for (let length = 2, best = 0; length <= groups.longestPeriod; length++) {
    const [reached, spoiled] = [byOffset(ofAll, length), byOffset(ofBad, length)];
    const offsets = rowsWhere(length, (offset) => spoiled[offset]! > reached[offset]! / 2);
    const total = (counts: Int32Array) => offsets.reduce((sum, offset) => sum + counts[offset]!, 0);
    const fit = fitOf(total(spoiled), total(reached), bad.length);
    if (positions < 3 * offsets.length || fit <= best + clearlyBetter) continue;
    best = fit;
    const named = new Set(offsets);
    const text = `every ${ordinal(length)} position, at ${numbered("offset", named)}`;
    rules.push({ pattern: "period", text, holds: (row) => named.has(position[row]! % length) });
  }
  return rules;
}

function onset({ sample: { position }, all, bad }: Split): Rule[] {
  const [, start] = bestStarts(position, all, bad);
  return [{ pattern: "onset", text: `rows from position ${start} on`, holds: (row) => position[row]! >= start }];
}

function range({ sample: { position }, bad }: Split): Rule[] {
  const positions = pick(position, bad).sort();
  const [from, to] = [positions[0]!, positions.at(-1)!];
  const text = from === to ? `position ${from} only` : `positions ${from} to ${to}`;
  const holds = (row: number) => position[row]! >= from && position[row]! <= to;
  return [{ pattern: from === to ? "one-row" : "range", text, holds }];
}

function cases({ sample, bad }: Split): Rule[] {
  const spoiled = new Set(pick(sample.case, bad));
  const names = [...spoiled].map((index) => `"${sample.cases[index]!.name}"`);
  const first = pick(sample.position, bad).reduce((a, b) => Math.min(a, b));
  const text = `${names.length > 1 ? "cases" : "case"} ${names.slice(0, 4).join(", ")}${names.length > 4 ? " and more" : ""} only`;
  const holds = (row: number) => spoiled.has(sample.case[row]!);
  const holdsLater = (row: number) => holds(row) && sample.position[row]! >= first;
  return [
    { pattern: "cases", text, holds },
    { pattern: "cases", text: `${text}, from position ${first} on`, holds: holdsLater },
  ];
}

function ordinal(value: number): string {
  return value + ((Math.floor(value / 10) % 10 !== 1 && ["th", "st", "nd", "rd"][value % 10]) || "th");
}
