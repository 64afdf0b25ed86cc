import { groupBy } from "../../harness/group.ts";
import type { Cause, Finding, Pattern } from "../result.ts";
import { type Compared, type Failure, reproducer } from "./reproducer.ts";

/** The patterns that say which rows are wrong. One fault can read as any two of one list in different layers. */
const rowFamilies: Pattern[][] = [
  ["every-row"],
  ["one-row"],
  ["period"],
  ["phase"],
  ["onset", "range"],
  ["experts", "expert-load"],
  ["cases", "expert-load"],
];
/** These go with any kind of error. */
const remarks: Pattern[] = ["scattered", "batched", "not-repeatable", "repeats", "compiled"];
/** A layer that shows no kind of error may share any other, but these cannot be overlooked. */
const unmistakable: Pattern[] = ["nan", "ranks", "compiled"];

/** Groups the failures that one fault would explain, since a port's kernels serve every layer. */
export function findCauses(findings: Finding[], compared: Compared): Cause[] {
  const failures = findings.filter((own): own is Failure => own.verdict === "fail" && own.block !== undefined);
  const faint = new Set(failures.filter((failure) => isFaintView(failure, failures)));
  const areAlike = (a: Failure, b: Failure) => sameKind(a, b) && (faint.has(a) || faint.has(b) || sameRows(a, b));
  const groups: Failure[][] = [];
  for (const failure of failures) {
    const group = groups.find((members) => members.every((member) => areAlike(member, failure)));
    if (group) group.push(failure);
    else groups.push([failure]);
  }
  return groups.map((members, at) => {
    const first = members[0]!;
    const readings = [...groupBy(members, ({ patterns }) => patterns.join()).values()];
    const [usual] = readings.reduce((a, b) => (b.length > a.length ? b : a));
    const errors = members.flatMap(({ rows }) => rows?.error ?? []);
    return {
      ...first,
      layers: members.map(({ block }) => block.layer),
      errors: errors.length > 1 ? { least: Math.min(...errors), most: Math.max(...errors) } : undefined,
      usual: usual === first ? undefined : usual,
      reproducer: reproducer(members, compared, at === 0 ? "repro" : `repro-${at + 1}`),
    };
  });
}

/** Where a fault in every row is smaller, only some rows pass the limit, and they may fit any rule. */
function isFaintView(failure: Failure, failures: Failure[]): boolean {
  const alike = failures.filter((other) => sameKind(other, failure));
  const whole = alike.filter(({ patterns }) => patterns.includes("every-row"));
  if (whole.includes(failure) || whole.length < 3 || whole.length <= alike.length / 2) return false;
  return whole.some(({ rows }) => (rows?.error ?? 0) >= (failure.rows?.error ?? Infinity));
}

function sameKind(a: Failure, b: Failure): boolean {
  if (a.block.site !== b.block.site || a.block.nth !== b.block.nth || a.block.part !== b.block.part) return false;
  if (unmistakable.some((pattern) => a.patterns.includes(pattern) !== b.patterns.includes(pattern))) return false;
  const [ours, theirs] = [kindsOf(a), kindsOf(b)];
  return ours.length === 0 || theirs.length === 0 || ours.some((kind) => theirs.includes(kind));
}

function sameRows(a: Finding, b: Finding): boolean {
  return (
    [a, b].some(({ patterns }) => patterns.includes("scattered")) ||
    [a, b].every(({ patterns }) => patterns.includes("batched")) ||
    rowFamilies.some((family) => family.includes(rowsOf(a)) && family.includes(rowsOf(b)))
  );
}

function namesRows(pattern: Pattern): boolean {
  return rowFamilies.flat().includes(pattern);
}

function rowsOf({ patterns }: Finding): Pattern {
  return patterns.find(namesRows) ?? "every-row";
}

function kindsOf({ patterns }: Finding): Pattern[] {
  return patterns.filter((pattern) => !namesRows(pattern) && !remarks.includes(pattern));
}
