import { groupBy } from "../../harness/group.ts";
import { matchRows } from "../align/keys.ts";
import type { RowAlarm, Words } from "../judge/alarm.ts";
import type { Limits } from "../judge/limits.ts";
import type { Sample } from "../judge/sample.ts";
import { keep, largest, median, pick } from "../measure/statistics.ts";
import type { WrongRows } from "../result.ts";
import { type Clause, type Split, splitRows } from "./split.ts";
import { onlyInBatches } from "./steps.ts";
import { what } from "./what.ts";
import { firstPlace, where } from "./where.ts";

/** One sentence on what the error looks like, and which rows have it. */
export async function diagnose(sample: Sample, alarm: RowAlarm, limits: Limits): Promise<Words> {
  const readings = splitRows(sample, alarm, limits).map((split) => ({ split, rows: where(split) }));
  const { split, rows } = readings.reduce((a, b) => (b.rows.fit > a.rows.fit ? b : a));
  if (alarm.check === "non-finite") {
    const first = rows.pattern === "one-row" || rows.pattern === "scattered" ? "" : `, first at ${firstPlace(split)}`;
    const found: Words = { message: `NaN or infinity in ${rows.text}${first}`, patterns: ["nan", rows.pattern] };
    return withRemarks({ ...found, rows: countRows(split) }, onlyInBatches(split));
  }
  const shape = await what(split, limits);
  const isHidden = !limits.fixed && sample.excess !== sample.error && median(sample.error) > 2 * limits.safe;
  const more =
    isHidden && split.bad.length < split.all.length / 20
      ? ", and what is allowed for other inputs or picks may hide more"
      : "";
  const found = {
    message: `${shape?.text ?? "an error"} in ${rows.text}${more}`,
    patterns: [shape, rows].flatMap((clause) => clause?.pattern ?? []),
    rows: measureRows(split),
  };
  return withRemarks(found, onlyInBatches(split), unrepeatable(split, limits));
}

export function diagnoseChoices(
  sample: Sample,
  kind: "routing" | "selection",
  moved: Int32Array,
  open: Int32Array,
): Words {
  if (moved.length === 0) return { message: `the ${kind} differs, though the output does not`, patterns: [kind] };
  const split = { sample, all: open, bad: moved };
  const rows = where(split);
  const first = pick(sample.position, moved).reduce((a, b) => Math.min(a, b));
  // Only rows past the top-k have a selection to make.
  const place: Clause =
    kind === "selection" && rows.pattern === "every-row"
      ? { pattern: "onset", text: `rows from position ${first} on` }
      : rows;
  const message = `${kind === "routing" ? "routing" : "the top-k selection"} differs in ${place.text}`;
  return withRemarks({ message, patterns: [kind, place.pattern] }, onlyInBatches(split));
}

function withRemarks(found: Words, ...remarks: (Clause | undefined)[]): Words {
  const made = remarks.filter((remark) => remark !== undefined);
  return {
    ...found,
    message: [found.message, ...made.map(({ text }) => text)].join("; "),
    patterns: [...found.patterns, ...made.map(({ pattern }) => pattern)],
  };
}

function countRows({ sample, bad }: Split): WrongRows {
  const counts = sample.cases.map(() => 0);
  for (const row of bad) counts[sample.case[row]!]!++;
  return { count: bad.length, case: sample.cases[counts.indexOf(largest(counts))]!.name };
}

function measureRows(split: Split): WrongRows {
  const { sample, all, bad } = split;
  const isBad = new Set(bad);
  const right = keep(all, (row) => !isBad.has(row));
  const others = right.length > 0 ? { count: right.length, error: median(pick(sample.error, right)) } : undefined;
  return { ...countRows(split), error: median(pick(sample.error, bad)), others };
}

/** Repeats of one case hold the same rows, so their errors must be the same too. */
function unrepeatable({ sample, all, bad }: Split, limits: Limits): Clause | undefined {
  const { cases, error, gain, position } = sample;
  const repeats = groupBy(cases.keys(), (index) => cases[index]!.repeatKey);
  const firstOf = cases.map(({ repeatKey }, index) => (repeatKey ? repeats.get(repeatKey)![0]! : index));
  if (firstOf.every((first, index) => first === index)) return undefined;
  const twin = matchRows({ case: sample.case.map((index) => firstOf[index]!), position }, sample);
  const isBad = new Set(bad);
  const compared = all.filter(
    (row) => twin[row]! >= 0 && twin[row] !== row && (isBad.has(row) || isBad.has(twin[row]!)),
  );
  // A whole row's error and a sketch's estimate of it can differ. Their gains cannot.
  const apart = (row: number, other: number) =>
    row < sample.wholeRows === other < sample.wholeRows
      ? Math.abs(error[row]! - error[other]!)
      : Math.abs(gain[row]! - gain[other]!);
  const unlike = compared.filter((row) => apart(row, twin[row]!) > limits.typical.value / 2);
  return unlike.length > 0.1 * compared.length
    ? { pattern: "not-repeatable", text: "it is not repeatable: runs of one prompt differ from each other" }
    : undefined;
}
