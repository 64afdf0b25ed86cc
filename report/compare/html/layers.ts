import type { BlockResult, Comparison, Finding, Part, TensorResult } from "../../../compare/result.ts";
import { blockName, sameBlock } from "../../../goldens/run/block-id.ts";
import { percent } from "../../../harness/format.ts";
import { type Html, html } from "../../html/page.ts";
import { findingSentence } from "../../sentences.ts";
import { blockKinds, legend, pixel, type Section, signs, tickStep } from "./parts.ts";

interface Point {
  block: BlockResult;
  tensor: TensorResult;
  finding?: Finding;
}

interface Panel {
  name: string;
  points: Point[];
}

const frame = { width: 1080, height: 156, left: 92, right: 6, top: 24, bottom: 26 };
/** Powers of ten. Smaller errors, and none at all, lie on the lowest line. */
const decades = { lowest: -7, highest: 2, most: 5 };

export function layerSection({ blocks, findings, waivers = [] }: Comparison): Section | false {
  const known = [...findings, ...waivers.flatMap((waiver) => waiver.findings)];
  const panels = (part: Part) =>
    blockKinds.map(
      ({ name, sites }): Panel => ({
        name: part === "input" ? `${name}: what arrived as input` : name,
        points: blocks.flatMap((block) => {
          const tensor = part === "input" ? block.arrival : block.output;
          if (!tensor || !sites.includes(block.site)) return [];
          const finding = known.find((own) => own.block?.part === part && sameBlock(own.block, block));
          // A deep block can fail inside while its output is within limits.
          const status = finding && tensor.status === "pass" ? finding.verdict : tensor.status;
          return { block, tensor: { ...tensor, status }, finding };
        }),
      }),
    );
  const shown = [
    ...panels("input").filter(({ points }) => points.some(({ tensor }) => tensor.status !== "pass")),
    ...panels("output").filter(({ points }) => points.length > 0),
  ];
  return shown.length > 0 && { title: "Error by layer", body: layerCharts(shown) };
}

/** Each block's median and worst row beside their limits, on one logarithmic scale for all panels. */
function layerCharts(panels: Panel[]): Html {
  const points = panels.flatMap((panel) => panel.points);
  const values = points.flatMap(({ tensor }) => [
    tensor.error,
    tensor.worst?.error ?? 0,
    // Leaves room below the limit where all errors are zero.
    tensor.limit.value / 4,
    tensor.rowLimit,
  ]);
  const powers = values.filter((value) => value > 0 && value < Infinity).map(Math.log10);
  const high = Math.min(decades.highest, Math.ceil(powers.reduce((a, b) => Math.max(a, b), decades.lowest + 2)));
  const low = Math.max(high - decades.most, Math.floor(powers.reduce((a, b) => Math.min(a, b), high - 2)));
  const layers = [...new Set(points.map(({ block }) => block.layer))].sort((a, b) => a - b);
  return html`${legend([
    [html`<circle class="median" cx="9" cy="6" r="3"/>`, "median row"],
    [html`<path class="worst" d="M9 12V1M5 1H13"/>`, "worst row"],
    [html`<path class="limit" d="M0 6H18"/>`, "limit for many rows"],
    [html`<path class="row-limit" d="M0 6H18"/>`, "limit for one row"],
  ])}<div class="scroll">${panels.map((panel) => chart(panel, layers, low, high))}</div>`;
}

function chart({ name, points }: Panel, layers: number[], low: number, high: number): Html {
  const { width, height, left, right, top, bottom } = frame;
  const pitch = (width - left - right) / layers.length;
  const column = new Map(layers.map((layer, at) => [layer, at]));
  const x = (layer: number, share = 0.5) => pixel(left + (column.get(layer)! + share) * pitch);
  const y = (value: number) => {
    const power = Number.isNaN(value) ? high : Math.max(low, Math.min(high, Math.log10(value)));
    return pixel(top + ((height - top - bottom) * (high - power)) / (high - low));
  };
  const steps = (limit: (tensor: TensorResult) => number) =>
    points.map(({ block, tensor }) => `M${x(block.layer, 0)} ${y(limit(tensor))}H${x(block.layer, 1)}`).join("");
  const grid = Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at)).map(
    (value, at) =>
      html`<path class="grid" d="M${left} ${y(value)}H${width - right}"/><text x="${left - 6}" y="${y(value) + 4}" text-anchor="end">${at === 0 && "≤"}${percent(value)}</text>`,
  );
  const step = tickStep(pitch, 26);
  const ticks = layers.map(
    (layer, at) =>
      at % step === 0 && html`<text x="${x(layer)}" y="${height - 6}" text-anchor="middle">${layer}</text>`,
  );
  const cap = pixel(Math.min(4, pitch / 3));
  const marks = points.map((point) => {
    const { block, tensor } = point;
    const [at, worst] = [x(block.layer), y(tensor.worst?.error ?? tensor.error)];
    const sign =
      tensor.status !== "pass" &&
      html`<text class="sign" x="${at}" y="${top - 3}" text-anchor="middle">${signs[tensor.status]}</text>`;
    return html`<g class="column ${tensor.status}"><title>${tooltip(point)}</title><rect x="${x(block.layer, 0)}" y="${top}" width="${pixel(pitch)}" height="${height - top - bottom}"/>
<path class="worst" d="M${at} ${y(tensor.error)}V${worst}m${-cap} 0h${2 * cap}"/><circle class="median" cx="${at}" cy="${y(tensor.error)}" r="${Math.min(3.5, cap)}"/>${sign}</g>`;
  });
  const failing = points.filter(({ tensor }) => tensor.status === "fail").length;
  return html`<h3>${name}</h3><svg class="chart" viewBox="0 8 ${width} ${height - 8}" role="img" aria-label="${name}: error against limit by layer; ${failing} of ${points.length} fail">
${grid}${ticks}<text x="${left - 6}" y="${height - 6}" text-anchor="end">layer</text>
<path class="limit" d="${steps(({ limit }) => limit.value)}"/><path class="row-limit" d="${steps(({ rowLimit }) => rowLimit)}"/>${marks}</svg>`;
}

function tooltip({ block, tensor: { status, error, limit, worst, rowLimit }, finding }: Point): string {
  return [
    finding ? findingSentence(finding) : `${blockName(block)}: ${status}`,
    `median ${percent(error)}, limit ${percent(limit.value)} (${limit.source})`,
    ...(worst
      ? [`worst ${percent(worst.error)} at position ${worst.position} of "${worst.case}", limit ${percent(rowLimit)}`]
      : []),
  ].join("\n");
}
