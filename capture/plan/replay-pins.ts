import { byDepth } from "../../goldens/run/block-id.ts";
import type { Block, BlockId, Rows, Run } from "../../goldens/run/run.ts";
import { concatRows } from "../../goldens/tensor/concat.ts";
import { type PlannedCase, rowCount } from "../suites/cases.ts";
import { type BlockPins, bankPins, keep, withInside } from "./pins.ts";

/** Pins a block as the golden was pinned, and keeps the rows that the golden kept. */
export function replayPins(golden: Run, block: Block, deep: boolean): BlockPins | undefined {
  const { bankInput, bankOutput, input, output, arrival } = block.rows;
  /** Writes a value at each position that these rows hold for a case. `row` counts through all cases. */
  const mark = (target: Int32Array, planned: PlannedCase, parts: Rows[] = [], value: (row: number) => number) => {
    let first = 0;
    for (const { case: index, positions } of parts) {
      if (golden.cases[index]?.name === planned.name)
        for (const [row, position] of positions.entries()) target[position] = value(first + row);
      first += positions.length;
    }
    return target;
  };
  const blank = (planned: PlannedCase, value: number) => new Int32Array(rowCount(planned)).fill(value);
  if (!output) return undefined;
  if (golden.manifest) {
    const banks = bankInput &&
      bankOutput && { input: joined(bankInput), output: joined(bankOutput), id: block.facts?.bank };
    const pins = bankPins(block, banks, (planned) =>
      mark(
        mark(blank(planned, keep.nothing), planned, output, () => keep.output),
        planned,
        arrival,
        () => keep.outputAndArrival,
      ),
    );
    const inside = [...(block.rows.query ?? []), ...(block.rows.mhaQuery ?? [])];
    return deep && inside.length > 0
      ? withInside(pins, (planned) => mark(blank(planned, 0), planned, inside, () => 1))
      : pins;
  }
  if (!input) return undefined;
  // Another tool's dump has no bank: each of its rows goes back where it came from.
  const level = followsPinnedBlocks(golden, block) ? keep.outputAndArrival : keep.output;
  return {
    layer: block.layer,
    site: block.site,
    banks: { input: joined(input), output: joined(output) },
    forCase: (planned) => ({
      input: mark(blank(planned, -1), planned, input, (row) => row),
      output: mark(blank(planned, -1), planned, output, (row) => row),
      keep: mark(blank(planned, keep.nothing), planned, output, () => level),
    }),
  };
}

function joined(parts: Rows[]) {
  return concatRows(parts.map(({ tensor }) => tensor));
}

/** Dump scripts skip the few dense MLPs that MoE models start with. */
const leadingDenseLayers = 3;

/** What arrives at a block can be held against the dump's input only if no earlier block ran free. */
function followsPinnedBlocks({ blocks }: Run, block: BlockId): boolean {
  const has = (layer: number, attention: boolean) =>
    blocks.some((id) => id.layer === layer && (id.site === "attn") === attention);
  return Array.from({ length: block.layer + 1 }, (_, layer) => layer).every(
    (layer) =>
      (has(layer, true) || byDepth({ layer, site: "attn" }, block) >= 0) &&
      (has(layer, false) || layer === block.layer || layer < leadingDenseLayers),
  );
}
