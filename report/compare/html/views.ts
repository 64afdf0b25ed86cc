import type { BlockResult, Comparison } from "../../../compare/result.ts";
import { blockName } from "../../../goldens/run/block-id.ts";
import { html } from "../../html/page.ts";
import { type HeatMap, type HeatRow, heatLegend, heatMap } from "./heat-map.ts";
import { blockKinds, type Section } from "./parts.ts";

export function positionSection(comparison: Comparison): Section | false {
  const maps = blockKinds.map(({ name, sites }) => {
    const rows = comparison.blocks.flatMap((block) =>
      sites.includes(block.site) ? blockRow(block, block.byPosition) : [],
    );
    return { name, rows, ...positionAxis(comparison, rows[0]?.errors.length ?? 1) };
  });
  return heatSection(
    "Error by position",
    "The worst row in each stretch of positions, with the cases laid end to end.",
    maps,
  );
}

export function expertSection({ blocks }: Comparison): Section | false {
  // A wrong expert raises the mean of every expert that shares rows with it, by a fraction of its own error.
  const rows = blocks.flatMap((block) => blockRow(block, block.byExpert, 1 / 2));
  return heatSection(
    "Error by expert",
    "The mean error of the rows routed to each expert. Experts that share rows with a wrong one show part of its error.",
    [{ rows, columnName: (expert) => `expert ${expert}` }],
  );
}

export function headSection({ blocks }: Comparison): Section | false {
  const maps = (["candidate", "golden"] as const).map((side): HeatMap => {
    const rows = blocks.flatMap(({ inside, ...block }): HeatRow[] => {
      if (!inside?.rows) return [];
      const { byHead: errors, wrongHeads: marked } = inside[side];
      return [
        {
          name: blockName(block),
          label: `layer ${block.layer}`,
          blame: marked.length > 0 ? "fail" : undefined,
          errors,
          marked,
        },
      ];
    });
    return { name: `The ${side}'s kernel`, rows, columnName: (head) => `head ${head}` };
  });
  return heatSection(
    "Error by head",
    "In deep layers, each head's mean distance from float64 attention of that side's own query and cache.",
    maps,
  );
}

/** A healthy block has a few rows above the limit that many rows must share, so only wrong blocks get marks. */
function blockRow(block: BlockResult, errors: HeatRow["errors"] = [], shareOfWorst = 0): HeatRow[] {
  const { output } = block;
  if (!output || errors.length === 0) return [];
  const blame = output.status === "fail" || output.status === "waived" ? output.status : undefined;
  const worst = errors.reduce<number>((most, error) => (error! > most && error! < Infinity ? error! : most), 0);
  const from = Math.max(output.limit.value, shareOfWorst * worst);
  const marked = blame ? [...errors.keys()].filter((column) => !((errors[column] ?? 0) <= from)) : [];
  return [{ name: blockName(block), label: `layer ${block.layer}`, blame, errors, marked }];
}

function heatSection(title: string, caption: string, maps: HeatMap[]): Section | false {
  const filled = maps.filter(({ rows }) => rows.length > 0);
  return filled.length > 0 && { title, body: html`<p class="muted">${caption}</p>${heatLegend}${filled.map(heatMap)}` };
}

function positionAxis({ cases }: Comparison, columns: number): Pick<HeatMap, "spans" | "columnName"> {
  let total = 0;
  const laid = cases.map(({ name, positions }) => {
    total += positions;
    return { name, start: total - positions, end: total };
  });
  const names = Array.from({ length: columns }, (_, column) => {
    const [from, to] = [column, column + 1].map((edge) => Math.ceil((edge * total) / columns)) as [number, number];
    const parts = laid
      .filter(({ start, end }) => start < to && end > from)
      .map(({ name, start, end }) => {
        const [first, last] = [Math.max(from, start) - start, Math.min(to, end) - 1 - start];
        return `"${name}" ${first === last ? first : `${first}–${last}`}`;
      });
    return parts.length > 2 ? `${parts[0]} to ${parts.at(-1)}` : parts.join(" and ");
  });
  return {
    columnName: (column) => names[column] ?? "",
    spans: laid.map(({ name, start, end }) => ({ name, from: (start * columns) / total, to: (end * columns) / total })),
  };
}
