import { groupBy } from "../../harness/group.ts";
import type { Drift, DriftEvent, Move, Series } from "../../nightly/drift/drift.ts";
import { measuredPoints } from "../../nightly/drift/series.ts";
import { shortSha } from "../../nightly/ledger/result.ts";
import { pixel } from "../compare/html/parts.ts";
import { type Html, html } from "../html/page.ts";
import { finiteRange, heightScale } from "./sparkline.ts";
import { figure } from "./words.ts";

// Drawn directly: a report has hundreds of these, and a plotting library with its DOM would take most of its time.

export const plotStyle = `
.plot text { fill: var(--muted); font-size: 12px; }
.plot .grid { stroke: var(--line); }
.plot .limit { stroke: var(--bad); stroke-dasharray: 6 4; }
.plot .band { fill: var(--warn); opacity: 0.22; }
.plot .gap { fill: var(--warn); font-size: 13px; }
.values { fill: none; stroke: var(--accent); stroke-linecap: round; stroke-linejoin: round; stroke-width: 1.4; }
.dots { stroke-width: 5; }
`;
/** A shape is about 250 pixels wide, and its line 1.4. */
const shapeColumns = 200;
const frame = { width: 1080, height: 190, left: 86, right: 46, top: 12, bottom: 40 };

/** A series over its results, with its limit and the range of one change. */
export function plotMove({ points, series: all }: Drift, { from, to }: DriftEvent, move: Move): Html {
  const series = all[move.series]!;
  const { width, height, left, right, top, bottom } = frame;
  const { low, high } = finiteRange([...series.values, series.limit, series.kind === "error" ? 0 : null]);
  const x = (at: number) => pixel(left + 8 + ((width - left - right - 8) * at) / (points.length - 1));
  const y = (value: number) =>
    pixel(top + (height - top - bottom) * (1 - (Math.min(value, high) - low) / (high - low || 1)));
  const drawn = series.values.flatMap((value, at) => (value === null ? [] : `${x(at)} ${y(value)}`));
  const ticks = new Set([0, 0.25, 0.5, 0.75, 1].map((share) => Math.round(share * (points.length - 1))));
  const label = `${series.name}, from ${figure(move.before, series)} to ${figure(move.after, series)}`;
  return html`<svg class="plot" viewBox="0 0 ${width} ${height}" role="img" aria-label="${label}">
<rect class="band" x="${x(from) - 2}" y="${top}" width="${x(to) - x(from) + 4}" height="${height - top - bottom}"/>
${[low, (low + high) / 2, high].map(
  (value) =>
    html`<path class="grid" d="M${left} ${y(value)}H${width - right}"/><text x="${left - 6}" y="${y(value) + 4}" text-anchor="end">${figure(value, series)}</text>`,
)}
${series.limit !== undefined && html`<path class="limit" d="M${left} ${y(series.limit)}H${width - right}"/><text x="${width - right + 6}" y="${y(series.limit) + 4}">limit</text>`}
${[...ticks].map(
  (at) =>
    html`<text x="${x(at)}" y="${height - 20}" text-anchor="middle">${shortSha(points[at]!.sha)}</text><text x="${x(at)}" y="${height - 5}" text-anchor="middle">${points[at]!.date.slice(0, 10)}</text>`,
)}
${points.map(
  ({ status, sha }, at) =>
    status.endsWith("failed") &&
    html`<text class="gap" x="${x(at)}" y="${height - bottom + 4}" text-anchor="middle">×<title>${shortSha(sha)}: ${status}</title></text>`,
)}
<path class="values" d="M${drawn.join("L")}"/>
${points.length <= 60 && html`<path class="values dots" d="M${drawn.join("h0M")}h0"/>`}
</svg>`;
}

/** A series' shape, the size of a word. */
export function plotShape(series: Series): Html {
  const { values } = series;
  const heightOf = heightScale(values);
  const drawn = extremes(values, shapeColumns).map((at) => `${at} ${Math.round(37 - 34 * heightOf(values[at]!))}`);
  return html`<svg width="100%" height="40" viewBox="0 0 ${Math.max(1, values.length - 1)} 40" preserveAspectRatio="none" aria-hidden="true"><path class="values" vector-effect="non-scaling-stroke" d="M${drawn.join(" ")}h0"/></svg>`;
}

/** In each of so many stretches, the points of the lowest and the highest value: all that a line so wide can show. */
function extremes(values: Series["values"], columns: number): number[] {
  const width = Math.ceil(values.length / columns);
  return [...groupBy(measuredPoints(values), (at) => Math.floor(at / width)).values()].flatMap((points) => {
    const low = points.reduce((a, b) => (values[b]! < values[a]! ? b : a));
    const high = points.reduce((a, b) => (values[b]! < values[a]! ? a : b));
    return points.filter((at) => at === low || at === high);
  });
}
