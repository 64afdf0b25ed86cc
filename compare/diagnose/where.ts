import { count, percent, ranges } from "../../harness/format.ts";
import { expertCount } from "../judge/groupings.ts";
import { distinctRows, isDecode } from "../judge/sample.ts";
import { largest, pick } from "../measure/statistics.ts";
import type { Pattern } from "../result.ts";
import type { Split } from "./split.ts";

export interface Clause {
  pattern: Pattern;
  text: string;
}

/** A guess at which rows are wrong. */
interface Rule extends Clause {
  holds(row: number): boolean;
}

/** Each proposes rules from the wrong rows. Among rules that fit equally well, the earlier one wins. */
const proposers: ((split: Split) => Rule[])[] = [phase, experts, period, onset, cases, range];

/** Names the wrong rows by the rule that fits them best, or only counts them if none fits. */
export function where(split: Split): Clause & { fit: number } {
  const { sample, all, bad } = split;
  if (bad.length === 1 && all.length > 1)
    return { pattern: "one-row", text: `one row (${placeOf(split, bad[0]!)})`, fit: 0 };
  if (bad.length >= 0.95 * all.length) return { pattern: "every-row", text: "every row", fit: 0.9 };
  const isBad = new Set(bad);
  const scored = proposers
    .flatMap((propose) => propose(split))
    .map((rule) => {
      const members = all.filter(rule.holds);
      const hits = members.filter((row) => isBad.has(row)).length;
      const covers = hits >= 0.9 * bad.length;
      const fit = covers && hits >= 0.7 * members.length ? (2 * hits) / (members.length + bad.length) : 0;
      return { rule, fit, confines: covers && bad.length >= 8 && members.length <= all.length / 4 };
    });
  const best = scored.reduce((a, b) => (b.fit > a.fit + 0.01 ? b : a));
  const everywhere = (2 * bad.length) / (all.length + bad.length);
  // A rule is news only if it leaves much less unexplained than "all rows" does.
  if (1 - best.fit < (1 - everywhere) / 3)
    return { pattern: best.rule.pattern, text: `${best.rule.text} (${count(bad.length, "row")})`, fit: best.fit };
  if (bad.length >= 0.8 * all.length) return { pattern: "every-row", text: "nearly every row", fit: 0.5 };
  const within = scored.find(
    ({ rule, confines }) => confines && (rule.pattern === "phase" || rule.pattern === "experts"),
  )?.rule;
  if (within) return { pattern: within.pattern, text: `some ${within.text} (${count(bad.length, "row")})`, fit: 0.1 };
  const inputs =
    distinctRows(sample, bad) < bad.length / 2 ? ` with ${count(distinctRows(sample, bad), "distinct input")}` : "";
  return {
    pattern: "scattered",
    fit: 0,
    text: `${count(bad.length, "row")}${inputs}, ${percent(bad.length / all.length)} of all (the first is ${firstPlace(split)})`,
  };
}

function placeOf({ sample }: Split, row: number): string {
  return `position ${sample.position[row]} of case "${sample.cases[sample.case[row]!]!.name}"`;
}

export function firstPlace(split: Split): string {
  const { case: caseOf, position } = split.sample;
  return placeOf(
    split,
    split.bad.reduce((a, b) => ((caseOf[b]! - caseOf[a]! || position[b]! - position[a]!) < 0 ? b : a)),
  );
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
  const tally = (rows: Iterable<number>) => {
    const counts = new Int32Array(expertCount(sample));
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
    const text = `rows routed to ${named.size > 1 ? "experts" : "expert"} ${ranges(named)}`;
    // Any few rows could be explained by as many experts.
    if (named.size === 1 || 2 * named.size <= distinctRows(sample, bad))
      rules.push({ pattern: "experts", text, holds: (row) => ofRow(row)?.some((id) => named.has(id)) ?? false });
  }
  return rules;
}

function period({ sample: { position }, all, bad }: Split): Rule[] {
  const positions = new Set(pick(position, bad)).size;
  return Array.from({ length: 255 }, (_, at) => at + 2).flatMap((length): Rule[] => {
    const [reached, spoiled] = [new Int32Array(length), new Int32Array(length)];
    for (const row of bad) spoiled[position[row]! % length]!++;
    for (const row of all) reached[position[row]! % length]!++;
    const offsets = new Set([...spoiled.keys()].filter((offset) => spoiled[offset]! > reached[offset]! / 2));
    if (offsets.size === 0 || positions < 3 * offsets.size) return [];
    const text = `every ${ordinal(length)} position, at ${offsets.size > 1 ? "offsets" : "offset"} ${ranges(offsets)}`;
    return [{ pattern: "period", text, holds: (row) => offsets.has(position[row]! % length) }];
  });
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
  return (
    value +
    (({ one: "st", two: "nd", few: "rd" } as Record<string, string>)[
      new Intl.PluralRules("en", { type: "ordinal" }).select(value)
    ] ?? "th")
  );
}
