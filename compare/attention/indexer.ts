import { percent } from "../../harness/format.ts";
import { copies, indexer as policy } from "../judge/policy.ts";
import { largest, median } from "../measure/statistics.ts";
import { hopeless } from "./distance.ts";
import { canScore, type ScoredRow, type Scores, scoreRows } from "./indexer-scores.ts";
import type { IndexerResult } from "./result.ts";
import { type Place, type Sides, stepOf } from "./side.ts";
import { rowWords } from "./words.ts";

export interface JudgedIndexer {
  /** Absent where no row could be scored on both sides. */
  result?: IndexerResult;
  /** Whether the golden holds the query of rows that could not be. */
  partly: boolean;
  fault?: ReturnType<typeof faultIn>;
  /** Set where the golden's picks do not follow its own scores. */
  doubt?: string;
}

const finite = (value: number) => (Number.isFinite(value) ? value : hopeless);
const sizeOf = ({ sizes }: Scores) => Math.hypot(...sizes);

/** Judges scores, not queries: engines rotate the query and the keys, and fold scales into either or the weights. */
export async function judgeIndexer(sides: Sides, places: Place[], tolerance = 0): Promise<JudgedIndexer> {
  const { golden, candidate } = sides;
  const held = places.filter((place) => golden.row("indexerQuery", place));
  const shared = held.filter((place) => canScore(golden, place) && canScore(candidate, place));
  // What the golden itself holds as NaN or zeros proves nothing about the candidate.
  const rows = (await scoreRows(sides, shared)).filter((row) => sizeOf(row.golden) > 0);
  if (rows.length < policy.fewestRows) return { partly: held.length > 0 };

  const fourBits = [golden, candidate].some(({ formats }) => formats.kernels === "4-bit");
  const limit = (own: number) => Math.max(tolerance, own * (fourBits ? copies.fourBits : 1));
  const groups = Object.entries({
    "": rows,
    " in decode rows": rows.filter((row) => stepOf(sides, row) >= 0),
    " in rows past the top-k": rows.filter((row) => row.golden.picked),
  })
    .filter(([, own]) => own.length >= policy.fewestRows)
    .map(([where, own]) => ({ where, value: median(own.map(scoreError)), limit: limit(policy.scores) }));
  const { where, ...scores } = groups.find(({ value, limit }) => value > limit) ?? groups[0]!;
  const scale = { value: scaleScatter(rows), limit: limit(policy.scale) };
  const [ours, theirs] = [judgePicks(sides, rows, "golden"), judgePicks(sides, rows, "candidate")];
  const byRow = `typically ${percent(scale.value)}, as when its query is taken from before the norm`;
  const fault =
    faultIn(scores, "error of the indexer's scores", `its scores are ${percent(scores.value)} off${where}`) ??
    faultIn(
      scale,
      "scatter of the scores' scale",
      `the scale of its scores is off by another factor in each row, ${byRow}`,
    ) ??
    // Where the golden's picks do not follow either, the model may choose by a rule of its own.
    (ours.words ? undefined : faultIn(theirs.gap, "lead of a key left out", `its top-k ${theirs.words}`));
  return {
    result: { rows: rows.length, scores, scale, goldenPicks: ours.gap, candidatePicks: theirs.gap },
    partly: shared.length < held.length,
    fault,
    doubt: ours.words && `the golden's top-k ${ours.words}`,
  };
}

function faultIn({ value, limit }: IndexerResult["scores"], measure: string, detail: string) {
  const evidence = { measure, value, limit: { value: limit, source: "what rounding in an indexer explains" } };
  return value > limit ? { detail, evidence } : undefined;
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

function judgePicks(sides: Sides, rows: ScoredRow[], side: "golden" | "candidate") {
  const limit = rows.every((row) => row[side].final) ? policy.tie.final : policy.tie.unrounded;
  const leads = rows.map((row) => largestLead(row[side]));
  const wrong = rows.filter((_, at) => leads[at]! > limit);
  const words = wrong[0] && `leaves out keys that clearly outscore its picks in ${rowWords(wrong, sides)}`;
  return { gap: { value: largest(leads), limit }, words };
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
