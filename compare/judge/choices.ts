import { count, percent } from "../../harness/format.ts";
import { firstRows, matchRows } from "../align/keys.ts";
import type { BlockMeasure } from "../measure/block.ts";
import type { Choices } from "../measure/choices.ts";
import { keep, mean, median, pick, quantile, rowsWhere } from "../measure/statistics.ts";
import type { ChoiceResult, Finding } from "../result.ts";
import type { Limits } from "./limits.ts";
import { pooling, routing, selection } from "./policy.ts";
import { reroutedStretch, rerouting, withChance } from "./rerouting.ts";
import { distinctRows, judgedWhole, type Sample } from "./sample.ts";

/** The share of picks that differed where all was well. */
export interface HealthyChoices {
  /** In the golden's own rounding pass, and in its controls. */
  measured: number[];
  peers: number[];
  /** Where the block has copies, and so takes no limit from its peers: what its formats explain. */
  explained?: number;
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
  { pinned, facts }: BlockMeasure,
): JudgedChoices {
  const { kind, margin, share } = choices;
  const { choiceOf, open, moved, differing } = differingChoices(sample, choices);
  const { least, most } = { routing, selection }[kind];
  const rate = Math.max(
    least,
    ...healthy.measured.map((value) => routing.headroom * value),
    healthy.explained ??
      (healthy.peers.length < pooling.fewestLayers ? most : Math.min(most, routing.headroom * median(healthy.peers))),
  );
  const distinct = Math.max(1, distinctRows(sample, open));
  const limit = kind === "routing" ? withChance(rate, distinct) : rate;
  const renumbered = kind === "routing" && share.filter(Boolean).length - moved.length > open.length / 2;
  const judgement = { result: { kind, differing, limit, renumbered: renumbered || undefined }, moved, open };
  const alarm = (measure: string, value: number, allowed: number, source: string) => ({
    ...judgement,
    evidence: { measure, value, limit: { value: allowed, source } },
  });

  if (limits.typical.value === 0 && share.some((value) => value > 0))
    return alarm("picks that differ", mean(share.filter((value) => value >= 0)), 0, "--exact");
  // Where the input differs, so may the picks.
  if (!pinned) return judgement;
  const stretch = kind === "routing" && differing <= limit ? reroutedStretch(sample, rate) : undefined;
  if (stretch) return { ...judgement, ...stretch };
  if (moved.length === 0) return judgement;
  const matters = (rows: Int32Array) =>
    facts.candidate?.routing === "given" || median(pick(sample.error, rows)) > limits.typical.value;
  if (differing > limit && matters(moved))
    return alarm(
      kind === "routing" ? "rows with other experts" : "selected tokens that differ",
      differing,
      limit,
      "what near-ties explain",
    );
  const gross = kind === "selection" ? grossShare(share, limit) : 0;
  const clear = keep(moved, (row) =>
    kind === "routing" ? (margin?.[choiceOf[row]!] ?? 0) >= routing.clearMargin : share[choiceOf[row]!]! > gross,
  );
  if (clear.length > 0 && matters(clear)) {
    const source =
      kind === "routing"
        ? `${count(distinctRows(sample, clear), "row")} not near a tie`
        : `${count(clear.length, "row")} with over ${percent(gross)} other tokens`;
    return {
      ...alarm("rows whose picks clearly differ", distinctRows(sample, clear) / distinct, 0, source),
      moved: clear,
    };
  }
  const rerouted =
    kind === "routing" && matters(moved) ? rerouting({ sample, choices, choiceOf, open, moved }, healthy) : undefined;
  return { ...judgement, ...rerouted };
}

/** Where many scores are tied at the cut, many rows differ by much. One row that stands out from those does not by chance. */
function grossShare(share: Float32Array, limit: number): number {
  const { limits, tail, most } = selection.gross;
  return Math.max(limits * limit, Math.min(most, Math.max(selection.most, tail * quantile(share, 0.95))));
}
