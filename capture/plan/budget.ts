import type { ModelShape } from "../engine/describe.ts";
import { copyBudget } from "../passes/copies.ts";
import { topK } from "../passes/run-pass.ts";
import { type PlannedCase, totalRows } from "../suites/cases.ts";
import { type Deep, deepBytes, type Widths } from "./deep.ts";
import { wholePlaces } from "./positions.ts";

/** Real rows in every bank. An MoE bank has more, to reach its experts. */
export const sampleRows = 24;
/** Rows at which what arrives at a block, and the logits, are kept whole. */
export const arrivalRows = 12;

const budgetBytes = 480e6;
const wholeRowRange = [48, 256] as const;
/** Both sketches and the digest. */
const bytesPerPosition = 2 * (8 + 4 + 1);

const bytesPerCopyRow = 2 * 32;

/** How many rows of each attention block are kept whole: what the banks, sketches and default deep layers leave room for. */
export function planBudget(
  shape: ModelShape,
  cases: PlannedCase[],
  widths: Widths,
  deep: Deep,
  moeBankRows = guessBankRows(shape),
) {
  const { layers, hidden, vocabulary, indexTopk = 0 } = shape;
  const positions = totalRows(cases);
  const row = hidden * widths.value;
  const banks = (3 * sampleRows + moeBankRows) * row;
  const fixed =
    layers * (banks + (moeBankRows + 3 * arrivalRows) * row + 2 * positions * bytesPerPosition) +
    2 * layers * copyBudget.count * copyBudget.rows * bytesPerCopyRow +
    arrivalRows * vocabulary * 4 +
    cases.reduce((bytes, { promptLength, steps }) => bytes + 4 * promptLength + 8 * (topK + 1) * steps, 0);
  const perWholeRow = layers * (row + 4 * indexTopk);
  const inside = (setting: Deep) => deepBytes(shape, cases, wholePlaces(cases, [], wholeRowRange[0]), widths, setting);
  const affordable = Math.floor((budgetBytes - fixed - inside(deep === undefined ? deep : false)) / perWholeRow);
  const wholeRows = Math.min(positions, wholeRowRange[1], Math.max(wholeRowRange[0], affordable));
  return { wholeRows, bytes: fixed + wholeRows * perWholeRow + inside(deep) };
}

/** Rows share experts, so a cover under skewed routing takes about 2.5 times the fewest possible. */
function guessBankRows({ experts = 0, expertsPerRow = 1 }: ModelShape): number {
  return sampleRows + Math.ceil((2.5 * experts) / expertsPerRow);
}
