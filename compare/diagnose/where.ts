import { count, percent } from "../../harness/format.ts";
import { distinctRows } from "../judge/sample.ts";
import { keep, pick, quantileAt, worstRow } from "../measure/statistics.ts";
import { clearlyBetter, coveredShare, fitOf, proposers } from "./rules.ts";
import type { Clause, Split } from "./split.ts";

/** Names the wrong rows by the rule that fits them best, or only counts them if none fits. */
export function where(split: Split): Clause & { fit: number } {
  const { sample, all, bad } = split;
  if (bad.length === 1 && all.length > 1)
    return { pattern: "one-row", text: `one row (${placeOf(split, bad[0]!)})`, fit: 0 };
  if (bad.length >= 0.95 * all.length) return { pattern: "every-row", text: "every row", fit: 0.9 };
  const scored = proposers
    .flatMap((propose) => propose(split))
    .map((rule) => {
      const hits = keep(bad, rule.holds).length;
      const covers = hits >= coveredShare * bad.length;
      const members = covers ? keep(all, rule.holds).length : 0;
      const fit = fitOf(hits, members, bad.length);
      return { rule, hits, fit, confines: covers && bad.length >= 8 && members <= all.length / 4 };
    });
  const best = scored.reduce((a, b) => (b.fit > a.fit + clearlyBetter ? b : a));
  const everywhere = (2 * bad.length) / (all.length + bad.length);
  // A rule is news only if it leaves much less unexplained than "all rows" does.
  if (1 - best.fit < (1 - everywhere) / 3)
    return { pattern: best.rule.pattern, text: `${best.rule.text} (${count(best.hits, "row")})`, fit: best.fit };
  if (bad.length >= 0.8 * all.length) return { pattern: "every-row", text: "nearly every row", fit: 0.5 };
  const within = scored.find(
    ({ rule, confines }) => confines && (rule.pattern === "phase" || rule.pattern === "experts"),
  )?.rule;
  if (within) return { pattern: within.pattern, text: `some ${within.text} (${count(bad.length, "row")})`, fit: 0.1 };
  const inputs =
    distinctRows(sample, bad) < bad.length / 2 ? ` (repeats of ${count(distinctRows(sample, bad), "input")})` : "";
  return {
    pattern: "scattered",
    fit: 0,
    text: `${count(bad.length, "row")}${inputs}, ${percent(bad.length / all.length)} of all${lateStart(split)} (${landmark(split)})`,
  };
}

/** A fault that shows in only some of the rows behind its onset fits no rule. Healthy rows of the tail would blur that. */
function lateStart({ sample: { position, excess }, all, bad }: Split): string {
  const middle = quantileAt(excess, bad, 0.5);
  const worse = keep(bad, (row) => excess[row]! >= middle);
  const start = pick(position, worse).sort()[Math.floor(worse.length / 20)]!;
  const before = keep(all, (row) => position[row]! < start).length;
  return worse.length >= 10 && before > all.length / 4 ? `, mainly from position ${start} on` : "";
}

/** The first wrong row may be a healthy one from the tail. The worst is not. */
function landmark(split: Split): string {
  const { sample, bad } = split;
  if (sample.nonFinite[bad[0]!]) return `the first is ${firstPlace(split)}`;
  return `the worst is ${placeOf(split, worstRow(sample.aloneExcess, bad))}`;
}

function placeOf({ sample }: Split, row: number): string {
  return `position ${sample.position[row]} of case "${sample.cases[sample.case[row]!]!.name}"`;
}

export function firstPlace(split: Split): string {
  const { case: caseOf, position } = split.sample;
  const first = split.bad.reduce((a, b) => ((caseOf[b]! - caseOf[a]! || position[b]! - position[a]!) < 0 ? b : a));
  return placeOf(split, first);
}
