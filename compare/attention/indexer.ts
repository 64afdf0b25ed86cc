import { count, percent } from "../../harness/format.ts";
import { copies, indexer as policy } from "../judge/policy.ts";
import { largest, median } from "../measure/statistics.ts";
import type { Finding } from "../result.ts";
import { hopeless } from "./distance.ts";
import { canScore, type ScoredRow, type Scores, scoreRows } from "./indexer-scores.ts";
import type { IndexerResult } from "./result.ts";
import type { Place, Sides } from "./side.ts";

export interface JudgedIndexer {
  /** Absent where no row could be scored on both sides. */
  result?: IndexerResult;
  /** Whether the golden holds the query of rows that could not be. */
  partly: boolean;
  fault?: { detail: string; evidence: NonNullable<Finding["evidence"]> };
  /** Set where the golden's picks do not follow its own scores. */
  doubt?: string;
}

const beyond = ({ value, limit }: { value: number; limit: number }) => value > limit;
const finite = (value: number) => (Number.isFinite(value) ? value : hopeless);
const sizeOf = ({ sizes }: Scores) => Math.hypot(...sizes);

/** Judges scores, not queries: engines rotate the query and the keys, and fold scales into either or the weights. */
export async function judgeIndexer(sides: Sides, places: Place[], tolerance = 0): Promise<JudgedIndexer> {
  const { golden, candidate, cases } = sides;
  const held = places.filter((place) => golden.row("indexerQuery", place));
  const shared = held.filter((place) => canScore(golden, place) && canScore(candidate, place));
  // What the golden itself holds as NaN or zeros proves nothing about the candidate.
  const rows = (await scoreRows(sides, shared)).filter((row) => sizeOf(row.golden) > 0);
  if (rows.length < policy.fewestRows) return { partly: held.length > 0 };

  const fourBits = [golden, candidate].some(({ formats }) => formats.kernels === "4-bit");
  const limit = (own: number) => Math.max(tolerance, own * (fourBits ? copies.fourBits : 1));
  const groups = Object.entries({
    "": rows,
    " in decode rows": rows.filter((row) => row.position >= cases[row.case]!.promptLength),
    " in rows past the top-k": rows.filter((row) => row.golden.picked),
  })
    .filter(([, own]) => own.length >= policy.fewestRows)
    .map(([where, own]) => ({ where, value: median(own.map(scoreError)), limit: limit(policy.scores) }));
  const { where, ...scores } = groups.find(beyond) ?? groups[0]!;
  const scale = { value: scaleScatter(rows), limit: limit(policy.scale) };
  const [ours, theirs] = [judgePicks(sides, rows, "golden"), judgePicks(sides, rows, "candidate")];
  const faults = [
    {
      ...scores,
      measure: "error of the indexer's scores",
      detail: `its scores are ${percent(scores.value)} off${where}`,
    },
    {
      ...scale,
      measure: "scatter of the scores' scale",
      detail: `the scale of its scores is off by another factor in each row, typically ${percent(scale.value)}, as when its query is taken from before the norm`,
    },
    // Where the golden's picks do not follow either, the model may choose by a rule of its own.
    ...(ours.words ? [] : [{ ...theirs.gap, measure: "lead of a key left out", detail: `its top-k ${theirs.words}` }]),
  ];
  const fault = faults.find(beyond);
  return {
    result: { rows: rows.length, scores, scale, goldenPicks: ours.gap, candidatePicks: theirs.gap },
    partly: shared.length < held.length,
    fault: fault && {
      detail: fault.detail,
      evidence: {
        measure: fault.measure,
        value: fault.value,
        limit: { value: fault.limit, source: "what rounding in an indexer explains" },
      },
    },
    doubt: ours.words && `the golden's top-k ${ours.words}`,
  };
}

/** How far a row's scores are from the golden's, once they have its scale. */
function scoreError({ golden, candidate }: ScoredRow): number {
  const factor = sizeOf(golden) / sizeOf(candidate);
  const apart = Math.hypot(...golden.values.map((value, at) => factor * candidate.values[at]! - value));
  return finite(apart / Math.max(sizeOf(golden), Math.hypot(...golden.values)));
}

/** One factor for all rows is a constant that an engine may leave out, such as the softmax scale. */
function scaleScatter(rows: ScoredRow[]): number {
  const logs = rows.map(({ golden, candidate }) => finite(Math.log(sizeOf(candidate) / sizeOf(golden))));
  const usual = median(logs);
  return median(logs.map((own) => Math.abs(own - usual)));
}

function judgePicks({ cases }: Sides, rows: ScoredRow[], side: "golden" | "candidate") {
  const limit = rows.every((row) => row[side].final) ? policy.tie.final : policy.tie.unrounded;
  const leads = rows.map((row) => largestLead(row[side]));
  const wrong = rows.filter((_, at) => leads[at]! > limit);
  const place = wrong[0] && `case "${cases[wrong[0].case]!.name}" at position ${wrong[0].position}`;
  return {
    gap: { value: largest(leads), limit },
    words:
      place &&
      `leaves out keys that clearly outscore its picks in ${count(wrong.length, "checked row")}, such as ${place}`,
  };
}

/** The most by which a key that was left out outscores a pick, over the size of the two. Ties give 0. */
function largestLead({ values, sizes, picked = [] }: Scores): number {
  const size = values.map((value, at) => Math.max(Math.abs(value), sizes[at]!));
  let most = 0;
  for (let out = 0; out < picked.length; out++)
    for (let pick = 0; !picked[out] && pick < picked.length; pick++)
      if (picked[pick] && values[out]! > values[pick]!)
        most = Math.max(most, finite((values[out]! - values[pick]!) / (size[out]! + size[pick]!)));
  return most;
}
