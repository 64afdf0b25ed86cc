import { numbered } from "../../harness/format.ts";
import { expertCount } from "../judge/groupings.ts";
import { distinctRows, isDecode } from "../judge/sample.ts";
import { largest, pick } from "../measure/statistics.ts";
import type { Rule } from "./clause.ts";
import { dataParallelRank, verifySteps } from "./served.ts";
import type { Split } from "./split.ts";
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
const longestPeriod = 256;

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

/** Row `period - 1` of a square table has how many of these rows lie at each offset in that period. */
function countByPeriods(position: Int32Array, rows: Int32Array): Int32Array {
  const [byPosition, counts] = [new Int32Array(largest(position) + 1), new Int32Array(longestPeriod ** 2)];
  for (let at = 0; at < rows.length; at++) byPosition[position[rows[at]!]!]!++;
  for (let period = longestPeriod; period > 1; period--) {
    const row = counts.subarray((period - 1) * longestPeriod);
    // A period folds from its double, which is far shorter than the run.
    const from =
      2 * period > longestPeriod
        ? byPosition
        : counts.subarray((2 * period - 1) * longestPeriod).subarray(0, 2 * period);
    for (let start = 0; start < from.length; start += period)
      for (let offset = 0, end = Math.min(period, from.length - start); offset < end; offset++)
        row[offset]! += from[start + offset]!;
  }
  return counts;
}

/** Proposes only the periods that fit better than all shorter ones. */
function period({ sample: { position }, all, bad }: Split): Rule[] {
  const positions = new Set(pick(position, bad)).size;
  const [reached, spoiled] = [countByPeriods(position, all), countByPeriods(position, bad)];
  const rules: Rule[] = [];
  for (let length = 2, best = 0; length <= longestPeriod; length++) {
    const offsets = [];
    let [hits, members] = [0, 0];
    for (let offset = 0, at = (length - 1) * longestPeriod; offset < length; offset++, at++) {
      if (spoiled[at]! <= reached[at]! / 2) continue;
      offsets.push(offset);
      hits += spoiled[at]!;
      members += reached[at]!;
    }
    const fit = fitOf(hits, members, bad.length);
    if (positions < 3 * offsets.length || fit <= best + clearlyBetter) continue;
    best = fit;
    const named = new Set(offsets);
    const text = `every ${ordinal(length)} position, at ${numbered("offset", named)}`;
    rules.push({ pattern: "period", text, holds: (row) => named.has(position[row]! % length) });
  }
  return rules;
}

/** The start from which wrong rows most outnumber right ones. */
function onset({ sample: { position }, all, bad }: Split): Rule[] {
  const balance = new Int32Array(largest(position) + 1);
  for (const row of all) balance[position[row]!]!--;
  for (const row of bad) balance[position[row]!]! += 2;
  let [start, best] = [0, 0];
  for (let at = balance.length - 1, sum = 0; at >= 0; at--) {
    sum += balance[at]!;
    if (sum > best) [start, best] = [at, sum];
  }
  return [{ pattern: "onset", text: `rows from position ${start} on`, holds: (row) => position[row]! >= start }];
}

function range({ sample: { position }, bad }: Split): Rule[] {
  const positions = pick(position, bad).sort();
  const [from, to] = [positions[0]!, positions.at(-1)!];
  const text = from === to ? `position ${from} only` : `positions ${from} to ${to}`;
  return [
    {
      pattern: from === to ? "one-row" : "range",
      text,
      holds: (row) => position[row]! >= from && position[row]! <= to,
    },
  ];
}

function cases({ sample, bad }: Split): Rule[] {
  const spoiled = new Set(pick(sample.case, bad));
  const names = [...spoiled].map((index) => `"${sample.cases[index]!.name}"`);
  const first = pick(sample.position, bad).reduce((a, b) => Math.min(a, b));
  const text = `${names.length > 1 ? "cases" : "case"} ${names.slice(0, 4).join(", ")}${names.length > 4 ? " and more" : ""} only`;
  return [
    { pattern: "cases", text, holds: (row) => spoiled.has(sample.case[row]!) },
    {
      pattern: "cases",
      text: `${text}, from position ${first} on`,
      holds: (row) => spoiled.has(sample.case[row]!) && sample.position[row]! >= first,
    },
  ];
}

function ordinal(value: number): string {
  return value + ((Math.floor(value / 10) % 10 !== 1 && ["th", "st", "nd", "rd"][value % 10]) || "th");
}
