import { startsOf } from "../../compare/align/keys.ts";
import { byDepth } from "../../goldens/run/block-id.ts";
import type { Block, BlockId, Rows, Run } from "../../goldens/run/run.ts";
import { concatRows } from "../../goldens/tensor/concat.ts";
import { groupBy } from "../../harness/group.ts";
import type { PlannedCase } from "../suites/cases.ts";
import { type BlockPins, bankPins, keep, withInside } from "./pins.ts";
import { filled } from "./positions.ts";

/** Pins a block as the golden was pinned, and keeps the rows that the golden kept. */
export function replayPins(golden: Run, block: Block, deep: boolean): BlockPins | undefined {
  const { bankInput, bankOutput, input, output, arrival } = block.rows;
  if (!output) return undefined;
  const [atOutputs, atArrivals, atInputs] = [marker(golden, output), marker(golden, arrival), marker(golden, input)];
  if (golden.manifest) {
    const { bank: id, steadyAddends: steady } = block.facts ?? {};
    const banks = bankInput && bankOutput && { input: joined(bankInput), output: joined(bankOutput), id, steady };
    const pins = bankPins(block, banks, (planned) => {
      const levels = atOutputs(planned, filled(planned, keep.nothing), () => keep.output);
      return atArrivals(planned, levels, () => keep.outputAndArrival);
    });
    const inside = [...(block.rows.query ?? []), ...(block.rows.mhaQuery ?? [])];
    if (!deep || inside.length === 0) return pins;
    const atInside = marker(golden, inside);
    return withInside(pins, (planned) => atInside(planned, filled(planned, 0), () => 1));
  }
  if (!input) return undefined;
  // Another tool's dump has no bank: each of its rows goes back where it came from.
  const level = followsPinnedBlocks(golden, block) ? keep.outputAndArrival : keep.output;
  return {
    layer: block.layer,
    site: block.site,
    banks: { input: joined(input), output: joined(output) },
    forCase: (planned) => ({
      input: atInputs(planned, filled(planned, -1), (row) => row),
      output: atOutputs(planned, filled(planned, -1), (row) => row),
      keep: atOutputs(planned, filled(planned, keep.nothing), () => level),
    }),
  };
}

/** Makes a function that writes a value at each position that these rows hold for a case. `row` counts through all cases. */
function marker({ cases }: Run, parts: Rows[] = []) {
  const firsts = startsOf(parts.map(({ positions }) => positions.length));
  const byCase = groupBy(parts.keys(), (at) => cases[parts[at]!.case]?.name);
  return ({ name }: PlannedCase, target: Int32Array, value: (row: number) => number) => {
    for (const at of byCase.get(name) ?? [])
      for (const [row, position] of parts[at]!.positions.entries()) target[position] = value(firsts[at]! + row);
    return target;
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
