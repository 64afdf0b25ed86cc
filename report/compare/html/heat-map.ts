import type { Status } from "../../../compare/result.ts";
import { percent } from "../../../harness/format.ts";
import { type Html, html } from "../../html/page.ts";
import { legend, pixel, signs, tickStep } from "./parts.ts";

export interface HeatRow {
  name: string;
  label: string;
  /** Set where the row is to blame. */
  blame?: Status;
  /** Null where nothing was measured. */
  errors: (number | null)[];
  /** The columns to blame. */
  marked: number[];
}

export interface HeatMap {
  name?: string;
  rows: HeatRow[];
  columnName(column: number): string;
  /** Stretches of columns with a name each. Without them, columns are numbered. */
  spans?: { name: string; from: number; to: number }[];
}

const frame = { width: 1080, left: 92, right: 6, bottom: 20 };
/** Where each shade begins. */
const shades = [0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3];
const most = { named: 3, tooltips: 2000 };

const swatch = (style: string) => html`<rect class="${style}" width="18" height="12"/>`;

export const heatLegend = legend([
  ...shades.map((from, shade): [Html, string] => [
    swatch(`shade-${shade}`),
    shade === 0 ? `under ${percent(shades[1]!)}` : `${percent(from)}+`,
  ]),
  [swatch("empty"), "no row"],
  [html`${swatch("over")}${swatch("hatch")}`, "over the limit, in a block that is wrong"],
]);

/** The fills that the maps refer to. A page holds them once. */
export const heatPatterns = html`<svg class="patterns" aria-hidden="true">
<pattern id="hatch" width="4" height="4" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><path d="M2 0V4"/></pattern>
<pattern id="dots" width="4" height="4" patternUnits="userSpaceOnUse"><circle cx="2" cy="2" r="0.6"/></pattern></svg>`;

/** One path per shade, since an element per cell would be 20,000 of them for 78 layers of 256 experts. */
export function heatMap(map: HeatMap): Html {
  const { name, rows, columnName } = map;
  const { width, left, right, bottom } = frame;
  const columns = rows.reduce((widest, { errors }) => Math.max(widest, errors.length), 1);
  const pitch = Math.max(5, Math.min(14, Math.floor(200 / rows.length)));
  const x = (column: number) => pixel(left + (column * (width - left - right)) / columns);
  const y = (row: number) => 4 + row * pitch;
  const box = (row: number, from: number, to = from + 1) => `M${x(from)} ${y(row)}H${x(to)}v${pitch}H${x(from)}z`;
  const hover = (outline: string, title: string) =>
    html`<path class="hover" d="${outline}"><title>${title}</title></path>`;

  const paths = shades.map((): string[] => []);
  for (const [row, { errors }] of rows.entries())
    for (const { shade, from, to } of shadeRuns(errors)) paths[shade]!.push(box(row, from, to));
  const cell = (row: number, column: number) => {
    const error = rows[row]!.errors[column] ?? 0;
    return { error, outline: box(row, column), text: `${rows[row]!.name}, ${columnName(column)}: ${percent(error)}` };
  };
  const over = rows
    .flatMap(({ marked }, row) => marked.map((column) => cell(row, column)))
    .sort((a, b) => b.error - a.error);
  const marks = over.map(({ outline }) => outline).join("");
  const bands = rows.map(({ errors }, row) => {
    const worst = errors.reduce<number>(
      (best, error, column) => ((error ?? -1) > (errors[best] ?? -1) ? column : best),
      0,
    );
    return hover(box(row, 0, columns), `worst in this row: ${cell(row, worst).text}`);
  });
  const labels = labelledRows(rows, pitch).map((row) => {
    const { blame, label } = rows[row]!;
    return html`<text class="${blame}" x="${left - 6}" y="${y(row + 0.5) + 4}" text-anchor="end">${blame && signs[blame]} ${label}</text>`;
  });
  return html`${name && html`<h3>${name}</h3>`}<div class="scroll">
<svg class="chart heat" viewBox="0 0 ${width} ${y(rows.length) + bottom}" role="img" aria-label="A heat map with ${over.length} cells over the limit">
<path class="empty" d="M${left} ${y(0)}H${x(columns)}V${y(rows.length)}H${left}z"/>
${paths.map((boxes, shade) => html`<path class="shade-${shade}" d="${boxes.join("")}"/>`)}
<path class="over" d="${marks}"/><path class="hatch" d="${marks}"/>${bands}
${over.slice(0, most.tooltips).map(({ outline, text }) => hover(outline, text))}
${labels}${columnLabels(map, columns, x, y(rows.length))}</svg></div>
${
  over.length > 0 &&
  html`<p class="largest">Largest: ${over
    .slice(0, most.named)
    .map(({ text }) => text)
    .join(" · ")}</p>`
}`;
}

/** Neighbouring cells of one shade, joined. */
function* shadeRuns(errors: HeatRow["errors"]) {
  const levels = errors.map((error) => (error === null ? -1 : shades.findLastIndex((from) => !(error < from))));
  for (let from = 0, to = 1; from < levels.length; to++) {
    if (levels[to] === levels[from]) continue;
    if (levels[from]! >= 0) yield { shade: levels[from]!, from, to };
    from = to;
  }
}

/** The rows to blame, then the others wherever there is room for a line of text. */
function labelledRows(rows: HeatRow[], pitch: number): number[] {
  const step = tickStep(pitch, 14);
  const all = [...rows.keys()];
  const placed: number[] = [];
  for (const row of [...all.filter((at) => rows[at]!.blame), ...all.filter((at) => at % step === 0)])
    if (placed.every((other) => Math.abs(other - row) * pitch >= 12)) placed.push(row);
  return placed;
}

function columnLabels({ spans }: HeatMap, columns: number, x: (column: number) => number, base: number): Html[] {
  const characterWidth = 7.2;
  if (spans)
    return spans.flatMap(({ name, from, to }) => {
      const room = Math.floor((x(to) - x(from) - 4) / characterWidth);
      const text = name.length <= room ? name : room > 2 ? `${name.slice(0, room - 1)}…` : "";
      // Among hundreds of cases, the edges would hide the map.
      if (room < 1) return [];
      return html`<path class="edge" d="M${x(from)} 4V${base + 14}"/><text x="${x(from) + 3}" y="${base + 14}">${text}<title>${name}</title></text>`;
    });
  const step = tickStep((x(columns) - x(0)) / columns, 40);
  return Array.from(
    { length: Math.ceil(columns / step) },
    (_, at) => html`<text x="${x(at * step + 0.5)}" y="${base + 14}" text-anchor="middle">${at * step}</text>`,
  );
}
