import type { Block } from "../../goldens/run/run.ts";
import { rowWidth, sliceRows } from "../../goldens/tensor/tensor.ts";
import { readNative, viewInts } from "../../goldens/tensor/values.ts";
import type { CasePair } from "../align/cases.ts";
import type { Keyed } from "../align/keys.ts";
import { type Aligned, alignRows } from "../align/rows.ts";
import { areRenumbered } from "./numbering.ts";
import { largest } from "./statistics.ts";
import { type WeightErrors, weightErrors } from "./weights.ts";

/** How the sets that each whole row picked differ: its experts, or the tokens that it attended to. */
export interface Choices extends Keyed {
  kind: "routing" | "selection";
  /** The share of the larger set that the other lacks. NaN where the row had nothing to leave out. */
  share: Float32Array;
  /** How many a row picks. */
  picks: number;
  /** How many neighbouring tokens are picked together. */
  pool: number;
  /** Whether the picks are cache slots that lie elsewhere, so that `share` means nothing. */
  renumbered: boolean;
  /** For routing: the golden's experts per row. */
  experts: Int32Array[];
  /** For routing: how far each row is from a tie in the golden, where recorded. */
  margin?: Float64Array;
  /** For routing, where both runs hold them. */
  weights?: WeightErrors;
  /** At every position, where recorded: 1 if the sets differ at all. */
  digests: Keyed & { differ: Uint8Array };
}

const picksAtOnce = 2 ** 20;
/** Above any real context length or number of experts. */
const largestPick = 2 ** 24;

export async function measureChoices(golden: Block, candidate: Block, cases: CasePair[]): Promise<Choices | undefined> {
  const [kind, role] =
    golden.site === "attn" ? (["selection", "selection"] as const) : (["routing", "expertIds"] as const);
  const aligned = alignRows(golden.rows[role], candidate.rows[role], cases);
  if (aligned.pairs.length === 0) return undefined;
  const share = new Float32Array(aligned.case.length);
  const experts: Int32Array[] = [];
  let [first, picks] = [0, 0];
  for (const pair of aligned.pairs) {
    const [rows, width] = [pair.golden.shape[0]!, rowWidth(pair.golden)];
    const widest = Math.max(width, rowWidth(pair.candidate));
    picks = Math.max(picks, widest);
    const step = Math.ceil(picksAtOnce / widest);
    for (let from = 0; from < rows; from += step) {
      const to = Math.min(rows, from + step);
      const [ours, theirs] = [
        await viewInts(sliceRows(pair.golden, from, to)),
        await viewInts(sliceRows(pair.candidate, from, to)),
      ];
      share.set(differingShares(ours, theirs, to - from), first + from);
      for (let at = 0; kind === "routing" && at < to - from; at++)
        experts.push(ours.subarray(at * width, (at + 1) * width));
    }
    first += rows;
  }
  const renumbered = kind === "selection" && !golden.facts?.bank && (await areRenumbered(aligned, share, picks));
  for (let row = 0; kind === "selection" && row < share.length; row++)
    if (aligned.position[row]! < picks) share[row] = Number.NaN;
  const margins = alignRows(golden.rows.routingMargin, candidate.rows.expertIds, cases);
  const digests = alignRows(golden.rows.choiceDigest, candidate.rows.choiceDigest, cases);
  return {
    kind,
    case: aligned.case,
    position: aligned.position,
    share,
    picks,
    pool: golden.facts?.pool ?? 1,
    renumbered,
    experts,
    margin: margins.case.length === share.length ? await readMargins(margins) : undefined,
    weights: kind === "routing" ? await weightErrors(golden, candidate, cases, share.length) : undefined,
    digests: { case: digests.case, position: digests.position, differ: await unequalRows(digests) },
  };
}

/** Per row, the share of the larger set that the other lacks. Order, -1 and repeats in the golden do not count. */
export function differingShares(golden: Int32Array, candidate: Int32Array, rows: number): Float32Array {
  const [ourWidth, theirWidth] = [golden.length / rows, candidate.length / rows];
  // By pick: the last row whose golden holds it, until the candidate is seen to hold it too.
  const holder = new Int32Array(Math.min(largest(golden), largestPick) + 1).fill(-1);
  const shares = new Float32Array(rows);
  for (let row = 0; row < rows; row++) {
    let [ours, theirs, shared] = [0, 0, 0];
    for (let at = row * ourWidth; at < (row + 1) * ourWidth; at++) {
      const pick = golden[at]!;
      if (pick < 0 || pick >= holder.length || holder[pick] === row) continue;
      holder[pick] = row;
      ours++;
    }
    for (let at = row * theirWidth; at < (row + 1) * theirWidth; at++) {
      const pick = candidate[at]!;
      if (pick >= 0) theirs++;
      if (pick < 0 || pick >= holder.length || holder[pick] !== row) continue;
      holder[pick] = -1;
      shared++;
    }
    shares[row] = ours + theirs === 0 ? 0 : 1 - shared / Math.max(ours, theirs);
  }
  return shares;
}

async function readMargins({ pairs, position }: Aligned): Promise<Float64Array> {
  const margins = new Float64Array(position.length);
  let first = 0;
  for (const { golden } of pairs) {
    margins.set(await readNative(golden), first);
    first += golden.shape[0]!;
  }
  return margins;
}

async function unequalRows({ pairs, position }: Aligned): Promise<Uint8Array> {
  const unequal = new Uint8Array(position.length);
  let first = 0;
  for (const { golden, candidate } of pairs) {
    const [ours, theirs] = [await viewInts(golden), await viewInts(candidate)];
    for (let row = 0; row < golden.shape[0]!; row++) unequal[first++] = Number(ours[row] !== theirs[row]);
  }
  return unequal;
}
