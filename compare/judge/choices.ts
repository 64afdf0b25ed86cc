import { count, percent } from "../../harness/format.ts";
import { firstRows, matchRows } from "../align/keys.ts";
import type { Choices } from "../measure/choices.ts";
import { keep, mean, median, pick, rowsWhere } from "../measure/statistics.ts";
import type { ChoiceResult, Finding } from "../result.ts";
import type { Limits } from "./limits.ts";
import { nearTieMargin } from "./precision.ts";
import { distinctRows, judgedWhole, type Sample } from "./sample.ts";

/** The share of picks that differed where all was well. */
export interface HealthyChoices {
  /** In the golden's own rounding pass, and in its controls. */
  measured: number[];
  peers: number[];
}

export interface JudgedChoices {
  result: ChoiceResult;
  /** The output rows whose picks differ, and those that could have. */
  moved: Int32Array;
  open: Int32Array;
  evidence?: Finding["evidence"];
  /** Why that evidence proves no fault. */
  doubt?: string;
}

/** Between these, nearby layers set the limit. Healthy ports keep 98% of a top 2,048, and most rows' experts. */
const bounds = { routing: [0.05, 0.3], selection: [0.03, 0.2] } as const;
/** Where the routers' scores agree, about no row is a near-tie. */
const exactRate = 0.005;
/** No rounding of logits or scores crosses a margin this wide. */
const clearMargin = 4 * nearTieMargin;

/** The rows whose picks can be compared, those whose picks differ to some effect, and how much differs in all. */
export function differingChoices(sample: Sample, choices: Choices) {
  const choiceOf = matchRows(firstRows(sample, sample.wholeRows), choices);
  const open = rowsWhere(sample.wholeRows, (row) => choices.share[choiceOf[row]!]! >= 0 && !sample.nonFinite[row]);
  const judged = new Set(choices.kind === "routing" ? judgedWhole(sample) : []);
  const moved = open.filter((row) =>
    choices.kind === "routing" ? !judged.has(row) : choices.share[choiceOf[row]!]! > 0,
  );
  const differing =
    choices.kind === "routing"
      ? distinctRows(sample, moved) / Math.max(1, distinctRows(sample, open))
      : mean(
          pick(
            choices.share,
            open.map((row) => choiceOf[row]!),
          ),
        );
  return { choiceOf, open, moved, differing };
}

/** A swap between near-ties is noise. Swaps are a fault where a row was far from a tie, or where there are too many. */
export function judgeChoices(
  sample: Sample,
  choices: Choices,
  healthy: HealthyChoices,
  limits: Limits,
  pinned: boolean,
): JudgedChoices {
  const { kind, margin, share } = choices;
  const { choiceOf, open, moved, differing } = differingChoices(sample, choices);
  const [least, most] = bounds[kind];
  const rate = Math.max(
    least,
    ...healthy.measured.map((value) => 2.5 * value),
    healthy.peers.length < 3 ? most : Math.min(most, 2.5 * median(healthy.peers)),
  );
  const distinct = Math.max(1, distinctRows(sample, open));
  const withChance = (share: number) => share + 4 * Math.sqrt(share / distinct) + 2 / distinct;
  const limit = kind === "routing" ? withChance(rate) : rate;
  const judgement = { result: { kind, differing, limit }, moved, open };
  const alarm = (measure: string, value: number, allowed: number, source: string) => ({
    ...judgement,
    evidence: { measure, value, limit: { value: allowed, source } },
  });

  if (limits.typical.value === 0 && share.some((value) => value > 0))
    return alarm("picks that differ", mean(share.filter((value) => value >= 0)), 0, "--exact");
  // Where the input differs, so may the picks.
  if (!pinned) return judgement;
  const matters = (rows: Int32Array) => median(pick(sample.error, rows)) > limits.typical.value;
  if (differing > limit && matters(moved))
    return alarm(
      kind === "routing" ? "rows with other experts" : "selected tokens that differ",
      differing,
      limit,
      "what near-ties explain",
    );
  const clear = moved.filter((row) =>
    kind === "routing"
      ? (margin?.[choiceOf[row]!] ?? 0) >= clearMargin
      : share[choiceOf[row]!]! > Math.max(0.5, 2 * limit),
  );
  if (clear.length > 0 && matters(clear)) {
    const source =
      kind === "routing"
        ? `${count(distinctRows(sample, clear), "row")} not near a tie`
        : `${count(clear.length, "row")} with over ${percent(0.5)} other tokens`;
    return alarm("rows whose picks clearly differ", distinctRows(sample, clear) / distinct, 0, source);
  }

  const untied = movedWithoutNoise(choices, choiceOf, open, moved);
  const unexplained = distinctRows(sample, untied) / distinct;
  if (unexplained <= withChance(exactRate) || !matters(untied)) return judgement;
  const isAlone = healthy.peers.length >= 3 && 4 * median(healthy.peers) < unexplained;
  return {
    ...alarm("rows with other experts", unexplained, withChance(exactRate), "the other rows' weights are equal"),
    doubt: isAlone
      ? undefined
      : "although the routers' scores agree: look at the precision of the bias, and of its sum with the scores",
  };
}

/** If nearly all other rows have equal weights, no rounding of the scores moved these. An exact tie keeps its weights. */
function movedWithoutNoise({ reweighted, share }: Choices, choiceOf: Int32Array, open: Int32Array, moved: Int32Array) {
  const differs = (row: number) => reweighted?.[choiceOf[row]!] === 1;
  const stayed = keep(open, (row) => share[choiceOf[row]!] === 0);
  return keep(stayed, differs).length < stayed.length / 10 ? keep(moved, differs) : new Int32Array();
}
