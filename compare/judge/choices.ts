import { count, percent } from "../../harness/format.ts";
import { groupBy } from "../../harness/group.ts";
import { diagnoseChoices } from "../diagnose/diagnose.ts";
import { keep, mean, pick, quantile, rowsWhere } from "../measure/statistics.ts";
import type { Alarm } from "./alarm.ts";
import { type Picks, withChance } from "./picks.ts";
import { routing, selection } from "./policy.ts";
import { distinctRows, isDecode } from "./sample.ts";

/** `moved` and `open` are set where it is not about all rows whose picks differ. */
type Found = Pick<Alarm, "evidence" | "doubt"> & Partial<Pick<Picks, "moved" | "open">>;

const checks: Record<Picks["choices"]["kind"], ((picks: Picks) => Found | undefined)[]> = {
  routing: [tooMany, inOneStretch, farFromTie, inDecode, despiteEqualScores],
  selection: [tooMany, grossRows],
};

const byTies = (value: number) => ({ value, source: "what near-ties explain" });

/** A swap between near-ties is noise. Swaps are a fault where a row was far from a tie, or where there are too many. */
export function choiceAlarm(picks: Picks, pinned: boolean): Alarm | undefined {
  const { kind } = picks.choices;
  // Where the input differs, so may the picks.
  const all = [underExact, ...(pinned ? checks[kind] : [])].flatMap((check) => check(picks) ?? []);
  const found = all.find(({ doubt }) => !doubt) ?? all[0];
  if (!found) return undefined;
  const { evidence, doubt, moved = picks.moved, open = picks.open } = found;
  return { check: kind, part: "output", evidence, doubt, words: diagnoseChoices(picks.sample, kind, moved, open) };
}

function underExact({ exact, choices: { share } }: Picks): Found | undefined {
  if (!exact || !share.some((value) => value > 0)) return undefined;
  const value = mean(share.filter((own) => own >= 0));
  return { evidence: { measure: "picks that differ", value, limit: { value: 0, source: "--exact" } } };
}

function tooMany({ choices: { kind }, moved, differing, limit, doubtful, matters }: Picks): Found | undefined {
  if (differing <= limit || !matters(moved)) return undefined;
  const measure = kind === "routing" ? "rows with other experts" : "selected tokens that differ";
  const doubt = doubtful && differing <= doubtful.limit ? doubtful.doubt : undefined;
  return { evidence: { measure, value: differing, limit: byTies(limit) }, doubt };
}

/** Near-ties are spread over all positions. A race reroutes most rows of one engine step, which may all be sketched. */
function inOneStretch({ sample, rate, differing, limit }: Picks): Found | undefined {
  const { judged, error, nonFinite, position } = sample;
  const { positions, factor, fewestInputs } = routing.race;
  if (error.length - judged.length < fewestInputs) return undefined;
  const isJudged = new Uint8Array(error.length);
  for (const row of judged) isJudged[row] = 1;
  const movedOf = (rows: Int32Array) => keep(rows, (row) => !isJudged[row]);
  const open = rowsWhere(error.length, (row) => !nonFinite[row]);
  const stretchOf = (row: number) => sample.case[row]! * 2 ** 25 + Math.floor(position[row]! / positions);
  for (const own of groupBy(open, stretchOf).values()) {
    const rows = Int32Array.from(own);
    const [inputs, moved] = [distinctRows(sample, rows), distinctRows(sample, movedOf(rows))];
    const allowed = withChance(factor * (differing > limit ? differing : rate), inputs);
    if (moved < fewestInputs || moved / inputs <= allowed) continue;
    const measure = `rows with other experts, of ${rows.length} in a row`;
    return { evidence: { measure, value: moved / inputs, limit: byTies(allowed) }, open, moved: movedOf(open) };
  }
  return undefined;
}

function farFromTie(picks: Picks): Found | undefined {
  const { moved, choices, choiceOf } = picks;
  const clear = keep(moved, (row) => (choices.margin?.[choiceOf[row]!] ?? 0) >= routing.clearMargin);
  return clearly(picks, clear, "not near a tie");
}

/** Where many scores are tied at the cut, many rows differ by much. One row that stands out from those does not by chance. */
function grossRows(picks: Picks): Found | undefined {
  const { moved, choices, choiceOf, limit } = picks;
  const { limits, tail, tailFrom, most } = selection.gross;
  const gross = Math.max(
    limits * limit,
    // A single tie swaps a whole pool, in a row that may lack the last one.
    choices.pool / (choices.picks - choices.pool + 1),
    Math.min(most, Math.max(selection.most, tail * quantile(choices.share, tailFrom))),
  );
  const clear = keep(moved, (row) => choices.share[choiceOf[row]!]! > gross);
  return clearly(picks, clear, `with over ${percent(gross)} other tokens`);
}

function clearly({ sample, distinct, matters }: Picks, moved: Int32Array, why: string): Found | undefined {
  if (!matters(moved)) return undefined;
  const rows = distinctRows(sample, moved);
  const limit = { value: 0, source: `${count(rows, "row")} ${why}` };
  return { evidence: { measure: "rows whose picks clearly differ", value: rows / distinct, limit }, moved };
}

/** Decode rows are few, and often go through a router kernel of their own. */
function inDecode({ sample, open, moved, matters }: Picks): Found | undefined {
  const decoded = (rows: Int32Array) => keep(rows, (row) => isDecode(sample, row));
  const rows = distinctRows(sample, decoded(open));
  const [value, allowed] = [distinctRows(sample, decoded(moved)) / rows, withChance(routing.most, rows)];
  if (!(value > allowed && matters(moved))) return undefined;
  return { evidence: { measure: "decode rows with other experts", value, limit: byTies(allowed) } };
}

/** The other rows' weights show how far rounding moved the scores. An exact tie has no margin, or keeps its weights. */
function despiteEqualScores({ sample, choices, choiceOf, open, moved, distinct, matters }: Picks): Found | undefined {
  const { weights, margin, share } = choices;
  if (!weights || !matters(moved)) return undefined;
  const stayed = keep(open, (row) => share[choiceOf[row]!] === 0).map((row) => choiceOf[row]!);
  if (stayed.length < moved.length) return undefined;
  const isUntied = (at: number) => Math.min(weights.largest[at]!, margin?.[at] ?? 1) > routing.sameWeights;
  const untied = keep(moved, (row) => isUntied(choiceOf[row]!));
  const value = distinctRows(sample, untied) / distinct;
  const rate = routing.tieDensity * mean(pick(weights.largest, stayed));
  const allowed = withChance(Math.max(rate, routing.despiteScores.least), distinct);
  if (value === 0 || (value <= allowed && rate * distinct > routing.despiteScores.expected)) return undefined;
  const limit = { value: value > allowed ? allowed : rate, source: "from how well the other rows' weights agree" };
  const reason = "although the routers' scores agree: look at how the bias is added and the top-k taken";
  return {
    evidence: { measure: "rows with other experts", value, limit },
    doubt: { reason, noise: value > allowed ? { of: "picks", level: value } : undefined },
  };
}
