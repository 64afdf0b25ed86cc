import { groupBy } from "../../harness/group.ts";
import type { Choices } from "../measure/choices.ts";
import { keep, largest, mean, median, pick, rowsWhere } from "../measure/statistics.ts";
import type { HealthyChoices, JudgedChoices } from "./choices.ts";
import { pooling, routing } from "./policy.ts";
import { distinctRows, isDecode, type Sample } from "./sample.ts";

/** The share of so many rows that is still likely, where each has this chance. */
export function withChance(rate: number, rows: number): number {
  const share = rate + routing.chance.deviations * Math.sqrt(rate / rows) + routing.chance.rows / rows;
  // Among a handful of rows that exceeds 1, although all of them may be far from likely.
  return rate ** rows < 1e-3 ? Math.min(share, 1 - 0.5 / rows) : share;
}

interface Routed extends Pick<JudgedChoices, "open" | "moved"> {
  sample: Sample;
  choices: Choices;
  /** Each row's index in `choices`. */
  choiceOf: Int32Array;
}

type Objection = Pick<JudgedChoices, "evidence" | "doubt">;

/** Looks, among rows with other experts that are too few to fail by their number, for signs that no tie moved them. */
export function rerouting(routed: Routed, healthy: HealthyChoices): Objection | undefined {
  return inDecode(routed) ?? unlikePeers(routed, healthy) ?? despiteEqualScores(routed, healthy.peers);
}

/** Near-ties are spread over all positions. A race reroutes most rows of one engine step, which may all be sketched. */
export function reroutedStretch(sample: Sample, rate: number): Omit<JudgedChoices, "result"> | undefined {
  const { judged, error, nonFinite, position } = sample;
  if (error.length - judged.length < routing.race.fewestInputs) return undefined;
  const isJudged = new Uint8Array(error.length);
  for (const row of judged) isJudged[row] = 1;
  const open = rowsWhere(error.length, (row) => !nonFinite[row]);
  for (const own of groupBy(
    open,
    (row) => sample.case[row]! * 2 ** 25 + Math.floor(position[row]! / routing.race.positions),
  ).values()) {
    const rows = Int32Array.from(own);
    const [inputs, moved] = [
      distinctRows(sample, rows),
      distinctRows(
        sample,
        keep(rows, (row) => !isJudged[row]),
      ),
    ];
    const limit = { value: withChance(routing.race.factor * rate, inputs), source: "what near-ties explain" };
    if (moved < routing.race.fewestInputs || moved / inputs <= limit.value) continue;
    const evidence = { measure: `rows with other experts, of ${rows.length} in a row`, value: moved / inputs, limit };
    return { evidence, open, moved: keep(open, (row) => !isJudged[row]) };
  }
  return undefined;
}

/** Decode rows are few, and often go through a router kernel of their own. */
function inDecode({ sample, open, moved }: Routed): Objection | undefined {
  const decoded = (rows: Int32Array) =>
    distinctRows(
      sample,
      keep(rows, (row) => isDecode(sample, row)),
    );
  const rows = decoded(open);
  const [value, allowed] = [decoded(moved) / rows, withChance(routing.most, rows)];
  if (!(value > allowed)) return undefined;
  const limit = { value: allowed, source: "what near-ties explain" };
  return { evidence: { measure: "decode rows with other experts", value, limit } };
}

function unlikePeers({ sample, open, moved }: Routed, { peers, measured }: HealthyChoices): Objection | undefined {
  const rows = distinctRows(sample, open);
  const [value, allowed] = [
    distinctRows(sample, moved) / rows,
    withChance(
      Math.max(routing.unlikePeers.least, routing.unlikePeers.factor * largest([...peers, ...measured])),
      rows,
    ),
  ];
  if (peers.length < pooling.fewestLayers || value <= allowed) return undefined;
  const limit = {
    value: allowed,
    source: `${routing.unlikePeers.factor} × the most in nearby layers and healthy runs, and chance`,
  };
  return { evidence: { measure: "rows with other experts", value, limit } };
}

/** The other rows' weights show how far rounding moved the scores. An exact tie has no margin, or keeps its weights. */
function despiteEqualScores(
  { sample, choices, choiceOf, open, moved }: Routed,
  peers: number[],
): Objection | undefined {
  const { weights, margin, share } = choices;
  const weightError = weights?.largest;
  const stayed = keep(open, (row) => share[choiceOf[row]!] === 0).map((row) => choiceOf[row]!);
  if (!weightError || stayed.length < moved.length) return undefined;
  const rows = distinctRows(sample, open);
  const value =
    distinctRows(
      sample,
      keep(moved, (row) => Math.min(weightError[choiceOf[row]!]!, margin?.[choiceOf[row]!] ?? 1) > routing.sameWeights),
    ) / rows;
  const rate = routing.tieDensity * mean(pick(weightError, stayed));
  const allowed = withChance(Math.max(rate, routing.despiteScores.least), rows);
  if (value === 0 || (value <= allowed && rate * rows > 0.01)) return undefined;
  const isFault =
    value > allowed && peers.length >= pooling.fewestLayers && routing.despiteScores.peers * median(peers) < value;
  const limit = { value: value > allowed ? allowed : rate, source: "from how well the other rows' weights agree" };
  return {
    evidence: { measure: "rows with other experts", value, limit },
    doubt: isFault
      ? undefined
      : "although the routers' scores agree: look at how the bias is added and the top-k taken",
  };
}
