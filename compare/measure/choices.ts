import type { Block } from "../../goldens/run/run.ts";
import { rowWidth, type Tensor } from "../../goldens/tensor/tensor.ts";
import { readNative } from "../../goldens/tensor/values.ts";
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
  /** The rows, whole or not, whose digests show that their sets differ. */
  changed: Keyed;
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
  return {
    kind,
    case: aligned.case,
    position: aligned.position,
    share,
    picks,
    experts,
    margin: margins.case.length === share.length ? await readMargins(margins) : undefined,
    changed: await differingRows(digests),
  };
}

async function readRows(tensor: Tensor): Promise<Int32Array[]> {
  const [read, width] = [await readNative(tensor), rowWidth(tensor)];
  const values = read instanceof Int32Array ? read : new Int32Array(read);
  return Array.from({ length: tensor.shape[0]! }, (_, row) => values.subarray(row * width, (row + 1) * width));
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

async function differingRows({ pairs, case: caseOf, position }: Aligned): Promise<Keyed> {
  const rows: number[] = [];
  let first = 0;
  for (const pair of pairs) {
    const [ours, theirs] = [await readNative(pair.golden), await readNative(pair.candidate)];
    for (const at of differences(ours, theirs)) rows.push(first + at);
    first += ours.length;
  }
  return {
    case: Int32Array.from(rows, (row) => caseOf[row]!),
    position: Int32Array.from(rows, (row) => position[row]!),
  };
}

function differences(ours: ArrayLike<number>, theirs: ArrayLike<number>): number[] {
  const places = [];
  for (let at = 0; at < ours.length; at++) if (ours[at] !== theirs[at]) places.push(at);
  return places;
}

/** Above any real context length or number of experts. */
const largestPick = 2 ** 24;
/** By pick: whether the golden's row holds it. All zeros between calls; only the pages in use take memory. */
let marks: Uint8Array | undefined;

/** Order is ignored, and so are empty slots, which hold -1. A pick that stands twice counts once. */
export function differingShare(golden: Int32Array, candidate: Int32Array): number {
  marks ??= new Uint8Array(largestPick);
  const held = marks;
  let ours = 0;
  let theirs = 0;
  let shared = 0;
  for (let at = 0; at < golden.length; at++) {
    const pick = golden[at]!;
    if (pick < 0 || pick >= largestPick) continue;
    ours += 1 - held[pick]!;
    held[pick] = 1;
  }
  for (let at = 0; at < candidate.length; at++) {
    const pick = candidate[at]!;
    if (pick < 0) continue;
    theirs++;
    if (pick >= largestPick) continue;
    shared += held[pick]!;
    held[pick] = 0;
  }
  for (let at = 0; shared < ours && at < golden.length; at++) if (golden[at]! >= 0) held[golden[at]!] = 0;
  return 1 - (shared / Math.max(ours, theirs) || Number(ours + theirs === 0));
}
