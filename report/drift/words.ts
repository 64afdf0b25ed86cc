import { count, percent } from "../../harness/format.ts";
import { shellWord } from "../../harness/shell.ts";
import type { Drift, DriftEvent, Move, Series } from "../../nightly/drift/drift.ts";
import { isHarmful } from "../../nightly/drift/events.ts";
import { shortSha } from "../../nightly/ledger/result.ts";

/** Reports list at most so many events, series of an event, and differences in provenance. JSON has them all. */
const shown = { events: 10, moves: 5, provenance: 8 };

export function figure(value: number, { kind, unit, name }: Pick<Series, "kind" | "unit" | "name">): string {
  if (!Number.isFinite(value)) return "not finite";
  if (kind === "error" && name !== "logprobs") return percent(value);
  return `${Number(value.toPrecision(kind === "error" ? 2 : 4))} ${unit}`.trim();
}

/** A table with a row for each of some series, and what follows it. */
export interface DriftTable {
  title: string;
  header: string[];
  numeric: number[];
  rows: { cells: string[]; series: Series }[];
  notes: string[];
  next?: string;
}

export function eventTables(drift: Drift): (DriftTable & { event: DriftEvent })[] {
  return drift.events.slice(0, shown.events).map((event) => ({
    event,
    title: eventTitle(drift, event),
    header: ["series", "before", "after", "change", "limit", "effect"],
    numeric: [1, 2, 3, 4],
    rows: event.moves.slice(0, shown.moves).map((move) => moveRow(drift.series[move.series]!, move)),
    notes: eventNotes(drift, event),
    next: nextCommand(drift, event),
  }));
}

/** For reports with little room: the events, then the errors that are nearest their limits, and the benchmarks. */
export function textTables(drift: Drift): DriftTable[] {
  const share = (one: Series) => newestValue(one) / (one.limit ?? Infinity) || 0;
  const errors = drift.series
    .filter((one) => one.kind === "error" && newestValue(one) > 0)
    .sort((a, b) => share(b) - share(a));
  const key = [...errors.slice(0, 5), ...drift.series.filter(({ kind }) => kind === "benchmark").slice(0, 40)];
  const newest = {
    title: "errors nearest their limits, and benchmarks",
    header: ["series", "newest", "limit"],
    numeric: [1, 2],
    rows: key.map((series) => ({ cells: seriesRow(series), series })),
    notes: [],
  };
  return [...eventTables(drift), ...(key.length > 0 ? [newest] : [])];
}

/** What stands under the verdict. */
export function remarks({ repository, branch, device, points, events, notes }: Drift): string[] {
  const [first, last] = [points[0]!, points.at(-1)!].map(({ date }) => date.slice(0, 10));
  const scope = `${repository}, branch ${branch}, on ${device}: ${count(points.length, "result")}, ${first} to ${last}`;
  const rest = events.length - shown.events;
  return [scope, ...(rest > 0 ? [`the JSON report has ${count(rest, "more change")}`] : []), ...notes];
}

function eventTitle({ points }: Drift, { kind, from, to, commits }: DriftEvent): string {
  const [before, after] = [points[from]!, points[to]!];
  if (commits === 1) return `${kind} at ${shortSha(after.sha)} (${after.date.slice(0, 10)}): ${after.subject}`;
  const dates = `${before.date.slice(0, 10)} to ${after.date.slice(0, 10)}`;
  return `${kind} in ${shortSha(before.sha)}..${shortSha(after.sha)} (${count(commits, "commit")}, ${dates})`;
}

function moveRow(series: Series, { before, after, limit, effect }: Move): DriftTable["rows"][number] {
  const ratio = after / before;
  const change = !(ratio > 0 && ratio < 1000)
    ? ""
    : ratio >= 2
      ? `${Number(ratio.toPrecision(2))}×`
      : `${ratio > 1 ? "+" : ""}${percent(ratio - 1)}`;
  const side = limit === undefined || effect !== "worse" ? "" : sideOf(after > limit, series);
  const [from, to, bound] = [before, after, limit].map((value) => (value === undefined ? "" : figure(value, series)));
  return { cells: [series.name, from!, to!, change, bound!, effect + side], series };
}

/** Where a move left its series, and where the series is now if that is elsewhere. */
function sideOf(wasOver: boolean, series: Series): string {
  const isOver = newestValue(series) > (series.limit ?? Infinity);
  const word = (over: boolean) => (over ? "over" : "within");
  return `, ${word(wasOver)} the limit${isOver === wasOver ? "" : ` then, ${word(isOver)} it now`}`;
}

/** What follows an event's table. */
export function eventNotes({ points, series }: Drift, { from, to, moves, provenance }: DriftEvent): string[] {
  const unmeasured = points.slice(from + 1, to).filter(({ status }) => status.endsWith("failed"));
  const more = (total: number, limit: number, noun: string, plural?: string) =>
    total > limit ? [`and ${count(total - limit, noun, plural)}`] : [];
  const failure = moves.find(({ effect }) => effect === "fails");
  return [
    // That night's summary is of the first wrong block, which may be another.
    ...(failure && points[to]!.origin === series[failure.series]!.name ? [points[to]!.summary] : []),
    ...(failure && failure.after <= 1.5 * failure.before
      ? ["the table has the median row's error, which a fault in a few rows leaves as it was"]
      : []),
    ...more(moves.length, shown.moves, "more series", "more series"),
    ...provenance
      .slice(0, shown.provenance)
      .map(
        ({ key, before, after }) => `${key}: ${before?.slice(0, 80) ?? "unset"} → ${after?.slice(0, 80) ?? "unset"}`,
      ),
    ...more(provenance.length, shown.provenance, "more difference"),
    ...(provenance.length === 0 ? ["versions, hardware and settings are the same"] : []),
    ...(unmeasured.length > 0 ? [`${count(unmeasured.length, "commit")} in this range did not build or run`] : []),
  ];
}

/** The command that would narrow a harmful step to one commit. */
function nextCommand({ points, series }: Drift, event: DriftEvent): string | undefined {
  const { kind, from, to, commits, moves } = event;
  if (kind !== "step" || !isHarmful(event) || commits <= to - from) return undefined;
  const command = `goldens bisect ${shortSha(points[from]!.sha)} ${shortSha(points[to]!.sha)}`;
  if (moves[0]!.effect === "fails") return command;
  return `${command} --series ${shellWord(series[moves[0]!.series]!.name)}`;
}

function newestValue({ values }: Series): number {
  return values.findLast((value) => value !== null)!;
}

export function seriesRow(series: Series): string[] {
  const age = series.values.length - 1 - series.values.findLastIndex((value) => value !== null);
  return [
    series.name,
    figure(newestValue(series), series) + (age > 1 ? ` (${age} results ago)` : ""),
    series.limit === undefined ? "" : figure(series.limit, series),
  ];
}
