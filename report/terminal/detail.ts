import type { BlockResult, Comparison, TensorResult } from "../../compare/result.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import { count, percent } from "../../harness/format.ts";
import { blockTensors } from "../compare/outline.ts";
import { insideRows } from "./inside.ts";
import { type Cell, statusStyle, table } from "./table.ts";

const header = ["", "", "rows", "median error", "limit", "worst row", "gain", "gain limit", "limit from"];

/** A row per compared tensor, and a line on each block's routing or selection. */
export function detailLines({ blocks, tensors = {} }: Comparison): string[] {
  const rows = [...blocks.flatMap(blockRows), ...Object.entries(tensors).map(tensorRow)];
  if (rows.length === 0) return [];
  return [
    ...table(rows, { header, numeric: [2, 3, 4, 7] }),
    ...table(blocks.flatMap((block) => [...copiesRow(block), ...choiceRow(block), ...insideRows(block)])),
  ];
}

function blockRows(block: BlockResult): Cell[][] {
  const { output, inputError, status } = block;
  const name = blockName(block);
  if (!output) return [[name, { text: status, style: statusStyle(status) }]];
  const unpinned = inputError === undefined ? [] : [[`${name} input`, "not pinned", "", percent(inputError)]];
  return [...unpinned, ...blockTensors(block).map(tensorRow)];
}

function tensorRow([name, { status, rows, error, limit, worst, gain, gainLimit }]: [string, TensorResult]): Cell[] {
  const place = worst?.error ? `${percent(worst.error)} at ${worst.case}:${worst.position}` : "";
  const errors = [percent(error), percent(limit.value), place];
  const gains = [gain.toFixed(3), Number.isFinite(gainLimit) ? `±${percent(gainLimit)}` : ""];
  return [name, { text: status, style: statusStyle(status) }, rows, ...errors, ...gains, limit.source];
}

function copiesRow({ copies, ...id }: BlockResult): Cell[][] {
  if (!copies) return [];
  const { repeating, noise, limit, floor } = copies;
  const bounds = `limit ${percent(limit.value)}; the noise could hide up to ${percent(floor)}`;
  return [[`${blockName(id)} copies`, `systematic error ${percent(repeating)} (${bounds}), noise ${percent(noise)}`]];
}

function choiceRow(block: BlockResult): Cell[][] {
  const { choices, byExpert, output } = block;
  if (!choices) return [];
  const routing = choices.kind === "routing";
  const parts = [
    choices.renumbered
      ? "other ids, with the same output"
      : choices.differing === 0
        ? "agrees"
        : `${percent(choices.differing)} of ${routing ? "rows" : "picks"} differ (limit ${percent(choices.limit)})`,
    output?.setAside && `${count(output.setAside, "row")} set aside`,
    byExpert && `${byExpert.filter((error) => error !== null).length} of ${count(byExpert.length, "expert")} reached`,
    choices.recomputed && "ids recomputed from the gate",
  ];
  return [[`${blockName(block)} ${choices.kind}`, parts.filter(Boolean).join("; ")]];
}
