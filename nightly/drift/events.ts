import { provenanceChanges } from "../../harness/provenance.ts";
import type { NightlyResult } from "../ledger/result.ts";
import { findChanges } from "./changes.ts";
import type { DriftEvent, Move, Series } from "./drift.ts";
import type { Change } from "./moves.ts";
import { measuredPoints } from "./series.ts";

/** Reordering a sum moves a rounding error by a percent or two, and nobody needs to hear of that. */
const smallest = { error: 0.03, benchmark: 0.01 };
/** What stands in for an error that is not finite. */
const ceiling = 1e6;

type Found = Pick<Change, "kind" | "from" | "to"> & { move: Move; size: number };

const rank = ({ effect }: Move) => ["fails", "worse", "worse, since undone", "better"].indexOf(effect);

export function findEvents(results: NightlyResult[], series: Series[]): DriftEvent[] {
  const found = series.flatMap((one, index) => findMoves(one, index, series.length));
  const onset = failureOnset(results, series);
  const known = found.find(
    ({ kind, to, move }) => kind === "step" && to === onset?.to && move.series === onset.move.series,
  );
  if (known) known.move.effect = "fails";
  else if (onset) found.push(onset);
  found.sort((a, b) => rank(a.move) - rank(b.move) || b.size - a.size);
  const events: DriftEvent[] = [];
  for (const { kind, from, to, move } of found) {
    // Where creep begins and ends is known only roughly, so its ranges need only overlap by half.
    const overlap = kind === "step" ? 1 : 0.5;
    const event = events.find(
      (other) =>
        other.kind === kind &&
        Math.min(to, other.to) - Math.max(from, other.from) >=
          overlap * (Math.max(to, other.to) - Math.min(from, other.from)),
    );
    const [before, after] = [results[from]!, results[to]!];
    if (series[move.series]!.kind === "error")
      move.limit = after.errors.find(({ name }) => name === series[move.series]!.name)?.limit || undefined;
    if (event) event.moves.push(move);
    else
      events.push({
        kind,
        from,
        to,
        commits: after.commit.depth - before.commit.depth,
        moves: [move],
        provenance: provenanceChanges(circumstances(before), circumstances(after)),
      });
  }
  return events.sort((a, b) => Math.min(2, rank(a.moves[0]!)) - Math.min(2, rank(b.moves[0]!)) || b.to - a.to);
}

/** A change of the config's settings, known by their digests, can move a series as a commit can. */
function circumstances({ provenance, settings = {} }: NightlyResult): NightlyResult["provenance"] {
  const digests = Object.entries(settings).map(([name, digest]) => [`goldens.yaml ${name}`, digest]);
  return { ...provenance, ...Object.fromEntries(digests) };
}

/**
 * Where the newest result's failure began. A fault in a few rows, such as one expert's, leaves the median error as it
 * was, so this goes by the verdicts.
 */
function failureOnset(results: NightlyResult[], all: Series[]): Found | undefined {
  const { origin } = results.findLast(({ errors }) => errors.length > 0) ?? {};
  const series = all.findIndex(({ name }) => name === origin);
  if (!origin || series < 0) return undefined;
  const { values } = all[series]!;
  const measured = measuredPoints(values);
  const lastSound = measured.findLastIndex((at) => !results[at]!.failed.includes(origin));
  const [from, to, confirmed] = measured.slice(lastSound);
  if (lastSound < 0 || confirmed === undefined) return undefined;
  return {
    kind: "step",
    from: from!,
    to: to!,
    size: 0,
    move: { series, before: values[from!]!, after: values[to!]!, effect: "fails" },
  };
}

export function isHarmful({ moves }: DriftEvent): boolean {
  return moves[0]?.effect === "fails" || moves[0]?.effect === "worse";
}

function findMoves({ kind, values, limit = 0, better }: Series, series: number, family: number): Found[] {
  const measured = measuredPoints(values);
  const negligible = limit / 20;
  const finite = measured.map((at) => (values[at] === Infinity ? ceiling : values[at]!));
  const changes = findChanges(finite, { smallest: smallest[kind], negligible, family });
  const harm = (before: number, after: number) =>
    ((better === "lower" ? 2 : -2) * (after - before)) / (Math.abs(before) + Math.abs(after) + 2 * negligible || 1);
  return changes.map(({ before, after, ...range }, index) => {
    const size = harm(before, after);
    const isUndone = changes.slice(index + 1).some((later) => harm(before, later.after) < Math.min(size / 2, 0.15));
    const shown = (value: number) =>
      kind === "benchmark" ? value : value > ceiling / 2 ? Infinity : Math.max(0, value);
    return {
      kind: range.kind,
      from: measured[range.from]!,
      to: measured[range.to]!,
      size: Math.abs(size),
      move: {
        series,
        before: shown(before),
        after: shown(after),
        effect: size < 0 ? "better" : isUndone ? "worse, since undone" : "worse",
      },
    };
  });
}
