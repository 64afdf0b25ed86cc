import { GoldensError } from "../../harness/errors.ts";
import { blockName } from "../run/block-id.ts";
import { inputFill } from "../run/fill.ts";
import type { Block, Run } from "../run/run.ts";
import { concatRows } from "../tensor/concat.ts";
import { tensorFromBytes } from "../tensor/tensor.ts";
import { readBytes } from "../tensor/values.ts";
import { type Pick, type Place, placesOf, rowFinder } from "./pick.ts";

/** One row of an export's `input`. */
export interface InputRow extends Place {
  input: Pick;
  /** Where the run holds what is expected of it. */
  expectedAt: Place;
}

/** A block's input at every position, by case. Fewer rows would hide a fault that takes a full batch to show. */
export async function inputRows(run: Run, block: Block): Promise<InputRow[]> {
  const { input, bankInput, output = [] } = block.rows;
  if (output.length === 0) throw new GoldensError(`${run.location} holds no output of ${blockName(block)}`);
  if (input) {
    const find = rowFinder(input);
    const places = new Map(placesOf(input).map((place) => [`${place.case} ${place.position}`, place]));
    return [...places.values()]
      .sort((a, b) => a.case - b.case || a.position - b.position)
      .map((place) => ({ ...place, input: find(place)!, expectedAt: place }));
  }
  if (!bankInput || !run.manifest)
    throw new GoldensError(
      `${run.location} holds no input of ${blockName(block)}. ${run.manifest ? "It is a replay: export from its golden." : "Dump the block's input too."}`,
    );

  const stored = concatRows(bankInput.map(({ tensor }) => tensor));
  const bank = tensorFromBytes(stored.dtype, stored.shape, await readBytes(stored));
  const rows = run.manifest.cases.flatMap(({ promptLength, steps, crowd }, index) => {
    const fill = inputFill({ ...run.cases[index], crowd }, block.site, promptLength + steps - 1, bank.shape[0]!);
    return Array.from(fill, (row, position): InputRow => {
      const place = { case: index, position };
      return { ...place, input: { tensor: bank, row }, expectedAt: place };
    });
  });
  if (block.site === "attn") return rows;
  const isKept = rowFinder(output);
  // The block works row by row, so one bank row has one output wherever it stands.
  const byBankRow = new Map(rows.filter(isKept).map((row) => [row.input.row, row]));
  return rows.map((row) => (isKept(row) ? row : { ...row, expectedAt: byBankRow.get(row.input.row) ?? row }));
}
