import type { BlockResult, Comparison, Status, TensorResult } from "../../compare/result.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import { count, percent } from "../../harness/format.ts";
import { insideRows } from "./inside.ts";
import { type Cell, type Style, table } from "./table.ts";

const styles: Record<Status, Style> = {
  pass: "green",
  fail: "red",
  inconclusive: "yellow",
  inherits: "dim",
  missing: "yellow",
  waived: "yellow",
};
const header = ["", "", "rows", "median error", "limit", "worst row", "gain", "limit from"];

/** A row per compared tensor, and a line on each block's routing or selection. */
export function detailLines({ blocks, tensors = {} }: Comparison): string[] {
  const rows = [
    ...blocks.flatMap(blockRows),
    ...Object.entries(tensors).map(([name, result]) => tensorRow(name, result)),
  ];
  if (rows.length === 0) return [];
  return [
    ...table(rows, { header, numeric: [2, 3, 4] }),
    ...table(blocks.flatMap((block) => [...copiesRow(block), ...choiceRow(block), ...insideRows(block)])),
  ];
}

function blockRows(block: BlockResult): Cell[][] {
  const { arrival, output, others = {}, inputError, status } = block;
  const name = blockName(block);
  if (!output) return [[name, { text: status, style: styles[status] }]];
  return [
    ...(arrival ? [tensorRow(`${name} input`, arrival)] : []),
    ...(inputError === undefined ? [] : [[`${name} input`, "not pinned", "", percent(inputError)]]),
    tensorRow(`${name} output`, output),
    ...Object.entries(others).map(([key, result]) => tensorRow(`${name} ${key}`, result)),
  ];
}

function tensorRow(name: string, { status, rows, error, limit, worst, gain }: TensorResult): Cell[] {
  const place = worst?.error ? `${percent(worst.error)} at ${worst.case}:${worst.position}` : "";
  return [
    name,
    { text: status, style: styles[status] },
    rows,
    percent(error),
    percent(limit.value),
    place,
    gain.toFixed(3),
    limit.source,
  ];
}

function copiesRow({ copies, ...id }: BlockResult): Cell[][] {
  if (!copies) return [];
  const { repeating, noise, limit, floor } = copies;
  const bounds = `limit ${percent(limit.value)}, or ${percent(floor)} amid this noise`;
  return [[`${blockName(id)} copies`, `${percent(repeating)} repeats (${bounds}); ${percent(noise)} is noise`]];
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
