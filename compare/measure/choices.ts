import type { Block } from "../../goldens/run/run.ts";
import { rowWidth, type Tensor } from "../../goldens/tensor/tensor.ts";
import { readInts, readValues } from "../../goldens/tensor/values.ts";
import type { CasePair } from "../align/cases.ts";
import { type Aligned, alignRows, type Keyed } from "../align/rows.ts";

/** How the sets that each whole row picked differ: its experts, or the tokens that it attended to. */
export interface Choices extends Keyed {
  kind: "routing" | "selection";
  /** The share of the larger set that the other lacks. NaN where the row had nothing to leave out. */
  share: Float32Array;
  /** How many a row picks. */
  picks: number;
  /** For routing: the golden's experts per row. */
  experts: Int32Array[];
  /** For routing: how far each row is from a tie in the golden, where recorded. */
  margin?: Float64Array;
  /** At every position, where recorded: whether the sets differ at all. */
  digests: Keyed & { differ: Uint8Array };
}

export async function measureChoices(golden: Block, candidate: Block, cases: CasePair[]): Promise<Choices | undefined> {
  const [kind, role] =
    golden.site === "attn" ? (["selection", "selection"] as const) : (["routing", "expertIds"] as const);
  const aligned = alignRows(golden.rows[role], candidate.rows[role], cases);
  if (aligned.pairs.length === 0) return undefined;
  const share = new Float32Array(aligned.case.length);
  const experts: Int32Array[] = [];
  let [row, picks] = [0, 0];
  for (const pair of aligned.pairs) {
    const [ours, theirs] = [await readRows(pair.golden), await readRows(pair.candidate)];
    const width = Math.max(rowWidth(pair.golden), rowWidth(pair.candidate));
    picks = Math.max(picks, width);
    for (const [at, own] of ours.entries()) {
      if (kind === "routing") experts.push(own);
      share[row] =
        kind === "selection" && aligned.position[row]! < width ? Number.NaN : differingShare(own, theirs[at]!);
      row++;
    }
  }
  const margins = alignRows(golden.rows.routingMargin, candidate.rows.expertIds, cases);
  const digests = alignRows(golden.rows.choiceDigest, candidate.rows.choiceDigest, cases);
  const [ourDigests, theirDigests] = [await readColumn(digests, "golden"), await readColumn(digests, "candidate")];
  return {
    kind,
    case: aligned.case,
    position: aligned.position,
    share,
    picks,
    experts,
    margin: margins.case.length === share.length ? await readColumn(margins, "golden") : undefined,
    digests: {
      ...digests,
      differ: new Uint8Array(ourDigests.length).map((_, at) => Number(ourDigests[at] !== theirDigests[at])),
    },
  };
}

async function readRows(tensor: Tensor): Promise<Int32Array[]> {
  const [values, width] = [await readInts(tensor), rowWidth(tensor)];
  return Array.from({ length: tensor.shape[0]! }, (_, row) => values.subarray(row * width, (row + 1) * width));
}

async function readColumn({ pairs, position }: Aligned, side: "golden" | "candidate"): Promise<Float64Array> {
  const column = new Float64Array(position.length);
  let first = 0;
  for (const pair of pairs) {
    column.set(await readValues(pair[side]), first);
    first += pair[side].shape[0]!;
  }
  return column;
}

/** Above any real context length or number of experts. */
const largestPick = 2 ** 24;
const marks = { values: new Int32Array(0), stamp: 0 };

/** Order is ignored, and so are empty slots, which hold -1. A pick that stands twice counts once. */
export function differingShare(golden: Int32Array, candidate: Int32Array): number {
  const stamp = ++marks.stamp;
  let [ours, theirs, shared] = [0, 0, 0];
  for (const value of golden) {
    if (value < 0 || value >= largestPick) continue;
    if (marks.values.length === 0) marks.values = new Int32Array(largestPick);
    ours += Number(marks.values[value] !== stamp);
    marks.values[value] = stamp;
  }
  for (const value of candidate) {
    if (value < 0) continue;
    theirs++;
    if (marks.values[value] !== stamp) continue;
    marks.values[value] = 0;
    shared++;
  }
  return 1 - (shared / Math.max(ours, theirs) || Number(ours + theirs === 0));
}
