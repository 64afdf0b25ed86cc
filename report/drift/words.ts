import { count, percent } from "../../harness/format.ts";
import { shellWord } from "../../harness/shell.ts";
import type { Drift, DriftEvent, Move, Series } from "../../nightly/drift/drift.ts";
import { isHarmful } from "../../nightly/drift/events.ts";
import { shortSha } from "../../nightly/ledger/result.ts";

/** Reports list at most so many events, series of an event, and differences in provenance. JSON has them all. */
export const shown = { events: 10, moves: 5, provenance: 8 };

export function figure(value: number, { kind, unit, name }: Pick<Series, "kind" | "unit" | "name">): string {
  if (!Number.isFinite(value)) return "not finite";
  if (kind === "error" && name !== "logprobs") return percent(value);
  return `${Number(value.toPrecision(kind === "error" ? 2 : 4))} ${unit}`.trim();
}

export function scope({ repository, branch, device, points }: Drift): string {
  const [first, last] = [points[0]!, points.at(-1)!].map(({ date }) => date.slice(0, 10));
  return `${repository}, branch ${branch}, on ${device}: ${count(points.length, "result")}, ${first} to ${last}`;
}

export function eventTitle({ points }: Drift, { kind, from, to, commits }: DriftEvent): string {
  const [before, after] = [points[from]!, points[to]!];
  if (commits === 1) return `${kind} at ${shortSha(after.sha)} (${after.date.slice(0, 10)}): ${after.subject}`;
  const dates = `${before.date.slice(0, 10)} to ${after.date.slice(0, 10)}`;
  return `${kind} in ${shortSha(before.sha)}..${shortSha(after.sha)} (${count(commits, "commit")}, ${dates})`;
}

export const moveHeader = ["series", "before", "after", "change", "limit", "effect"];

export function moveRow(drift: Drift, { series: index, before, after, limit, effect }: Move): string[] {
  const series = drift.series[index]!;
  const ratio = after / before;
  const change = !(ratio > 0 && ratio < 1000)
    ? ""
    : ratio >= 2
      ? `${Number(ratio.toPrecision(2))}×`
      : `${ratio > 1 ? "+" : ""}${percent(ratio - 1)}`;
  const side = limit === undefined || effect !== "worse" ? "" : sideOf(after > limit, series);
  return [
    series.name,
    figure(before, series),
    figure(after, series),
    change,
    limit === undefined ? "" : figure(limit, series),
    effect + side,
  ];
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
    ...more(provenance.length, shown.provenance, "more change in provenance", "more changes in provenance"),
    ...(provenance.length === 0 ? ["provenance is the same"] : []),
    ...(unmeasured.length > 0 ? [`${count(unmeasured.length, "commit")} in this range did not build or run`] : []),
  ];
}

/** The command that would narrow a harmful step to one commit. */
export function nextCommand({ points, series }: Drift, event: DriftEvent): string | undefined {
  const { kind, from, to, commits, moves } = event;
  if (kind !== "step" || !isHarmful(event) || commits <= to - from) return undefined;
  const command = `goldens bisect ${shortSha(points[from]!.sha)} ${shortSha(points[to]!.sha)}`;
  if (moves[0]!.effect === "fails") return command;
  return `${command} --series ${shellWord(series[moves[0]!.series]!.name)}`;
}

export function remarks({ events, notes }: Drift): string[] {
  const rest = events.length - shown.events;
  return rest > 0 ? [`the JSON report has ${count(rest, "more change")}`, ...notes] : notes;
}

function newestValue({ values }: Series): number {
  return values.findLast((value) => value !== null)!;
}

export const seriesHeader = ["series", "newest", "limit"];

export function seriesRow(series: Series): string[] {
  const age = series.values.length - 1 - series.values.findLastIndex((value) => value !== null);
  return [
    series.name,
    figure(newestValue(series), series) + (age > 1 ? ` (${age} results ago)` : ""),
    series.limit === undefined ? "" : figure(series.limit, series),
  ];
}

/** For reports with little room: the errors that are nearest their limits, and the benchmarks. */
export function keySeries({ series }: Drift): Series[] {
  const share = (one: Series) => newestValue(one) / (one.limit ?? Infinity) || 0;
  const errors = series
    .filter((one) => one.kind === "error" && newestValue(one) > 0)
    .sort((a, b) => share(b) - share(a));
  return [...errors.slice(0, 5), ...series.filter(({ kind }) => kind === "benchmark").slice(0, 40)];
}
