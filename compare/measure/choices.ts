import type { Block } from "../../goldens/run/run.ts";
import { rowWidth, sliceRows } from "../../goldens/tensor/tensor.ts";
import { viewInts } from "../../goldens/tensor/values.ts";
import type { CasePair } from "../align/cases.ts";
import { alignRows } from "../align/rows.ts";
import { readSide } from "./columns.ts";
import { areRenumbered } from "./numbering.ts";
import { largest } from "./statistics.ts";
import { weightErrors } from "./weights.ts";

/** How the sets that each whole row picked differ: its experts, or the tokens that it attended to. */
export type Choices = NonNullable<Awaited<ReturnType<typeof measureChoices>>>;

const picksAtOnce = 2 ** 20;
/** Above any real context length or number of experts. */
const largestPick = 2 ** 24;

export async function measureChoices(golden: Block, candidate: Block, cases: CasePair[]) {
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
  const [ourDigests, theirDigests] = [
    await readSide(digests.pairs, "golden"),
    await readSide(digests.pairs, "candidate"),
  ];
  const differ = new Uint8Array(ourDigests.length).map((_, row) => Number(ourDigests[row] !== theirDigests[row]));
  return {
    kind,
    case: aligned.case,
    position: aligned.position,
    /** The share of the larger set that the other lacks. NaN where the row had nothing to leave out. */
    share,
    /** How many a row picks. */
    picks,
    /** How many neighbouring tokens are picked together. */
    pool: golden.facts?.pool ?? 1,
    /** Whether the picks are cache slots that lie elsewhere, so that `share` means nothing. */
    renumbered,
    /** For routing: the golden's experts per row. */
    experts,
    /** For routing: how far each row is from a tie in the golden, where recorded. */
    margin: margins.case.length === share.length ? await readSide(margins.pairs, "golden") : undefined,
    weights: kind === "routing" ? await weightErrors(golden, candidate, cases, share.length) : undefined,
    /** At every position, where recorded: 1 if the sets differ at all. */
    digests: { case: digests.case, position: digests.position, differ },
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
