import { matchRows } from "../align/keys.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { keep, largest, mean, median, pick, rowsWhere } from "../measure/statistics.ts";
import type { Doubt } from "./alarm.ts";
import type { TensorCase } from "./examine.ts";
import type { Limits } from "./limits.ts";
import { routing, selection } from "./policy.ts";
import { distinctRows, judgedWhole } from "./sample.ts";

/** How a block's rows picked other experts or tokens, and how many may. */
export type Picks = NonNullable<ReturnType<typeof picksOf>>;

/** The share of so many rows that is still likely, where each has this chance. */
export function withChance(rate: number, rows: number): number {
  const { deviations, rows: more, unlikely } = routing.chance;
  const share = rate + deviations * Math.sqrt(rate / rows) + more / rows;
  // Among a handful of rows that exceeds 1, although all of them may be far from likely.
  return rate ** rows < unlikely ? Math.min(share, 1 - 0.5 / rows) : share;
}

/** `healthy` is the share that differed in the golden's own rounding pass, and in its controls. */
export function picksOf(
  { choices, facts }: BlockMeasure,
  { sample, basis: { formats, copies } }: TensorCase,
  healthy: number[],
  { typical }: Limits,
) {
  if (!choices) return undefined;
  const isRouting = choices.kind === "routing";
  const choiceOf = matchRows(sample, choices);
  const shareOf = (row: number) => choices.share[choiceOf[row]!]!;
  // The rows whose picks can be compared, and those whose picks differ.
  const open = rowsWhere(sample.wholeRows, (row) => shareOf(row) >= 0 && !sample.nonFinite[row]);
  const judged = new Set(isRouting ? judgedWhole(sample) : []);
  const moved = keep(open, (row) => (isRouting ? !judged.has(row) : shareOf(row) > 0));
  const distinct = Math.max(1, distinctRows(sample, open));
  // For routing, the share of inputs with other experts. For selection, the mean share of other tokens.
  const differing = isRouting ? distinctRows(sample, moved) / distinct : mean(Float32Array.from(open, shareOf));

  const { least, most } = isRouting ? routing : selection;
  const isCoarse = !isRouting && formats.known && formats.kernels !== formats.rows;
  // What near-ties explain of that in the long run. The limit is the same among these rows.
  const rate = Math.max(isCoarse ? selection.coarse : least, routing.headroom * largest(healthy));
  const amongThese = (share: number) => (isRouting ? withChance(share, distinct) : share);
  const untold = "which near-ties could explain, but only a control shows how many are healthy";
  const undeclared = { reason: "which an 8-bit indexer that nothing declares would explain", undeclared: true };
  // How far beyond the limit it is only in doubt.
  const doubtful: { limit: number; doubt: Doubt } | undefined = !copies
    ? { limit: amongThese(most), doubt: { reason: untold, noise: { of: "picks", level: differing } } }
    : isRouting
      ? undefined
      : { limit: selection.coarse, doubt: undeclared };
  // Whether other picks changed the output of these rows.
  const matters = (rows: Int32Array) =>
    rows.length > 0 && (facts.candidate?.routing === "given" || median(pick(sample.error, rows)) > typical.value);
  const [limit, exact] = [amongThese(rate), typical.value === 0];
  return { sample, choices, choiceOf, open, distinct, moved, differing, rate, limit, doubtful, exact, matters };
}
