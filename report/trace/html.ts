import type { RankReport } from "../../profile/trace/analyse-rank.ts";
import type { TraceReport } from "../../profile/trace/analyse-traces.ts";
import type { TraceComparison } from "../../profile/trace/compare.ts";
import { duration, share } from "../../profile/trace/units.ts";
import { type Content, html, page } from "../html/page.ts";
import { comparisonSections, headline } from "./comparison-sections.ts";
import { describeHardware, utilisationTone } from "./device-sections.ts";
import { drawSection, sectionStyle } from "./draw-html.ts";
import { severityTone, traceSections } from "./sections.ts";
import { timeline, timelineStyle } from "./timeline.ts";

const style = `${sectionStyle}${timelineStyle}
.finding { border-left: 3px solid currentColor; margin: 10px 0; padding: 1px 12px; }
.finding p { color: var(--text); margin: 2px 0; }
.finding p + p { color: var(--muted); }
.finding b { font-size: 0.75rem; letter-spacing: 0.05em; text-transform: uppercase; }
`;

export function renderTraceHtml(report: TraceReport): string {
  const rank = report.ranks[0]!;
  const findings = rank.findings.map(
    ({ severity, summary, advice }) =>
      html`<div class="finding ${severityTone[severity]}"><b>${severity}</b><p>${summary}</p><p>${advice}</p></div>`,
  );
  const body = html`<h1>${rank.label}</h1>
${origin(rank)}${notes(rank.notes)}${rank.gpuEvents > 0 && cards(rank)}${timeline(rank)}
${findings.length > 0 && html`<h2>Bottlenecks</h2>${findings}`}
${traceSections(report).map(drawSection)}`;
  return page({ title: `Trace: ${rank.label}`, body, style });
}

export function renderTraceComparisonHtml(comparison: TraceComparison): string {
  const [reference, port] = comparison.ranks;
  const body = html`<h1>Where the port loses time</h1>
${comparison.phases.map((phase) => html`<p><b>${headline(phase)}</b></p>`)}${notes(comparison.notes)}
${comparisonSections(comparison).map(drawSection)}
<h2>Reference</h2>${origin(reference)}${timeline(reference)}
<h2>Port</h2>${origin(port)}${timeline(port)}`;
  return page({ title: `${port.label} against ${reference.label}`, body, style });
}

const origin = (rank: RankReport) => html`<p class="muted"><code>${rank.path}</code><br>${describeHardware(rank)}</p>`;
const notes = (texts: string[]) => texts.map((note) => html`<p class="warn">${note}</p>`);

function cards({ utilisation, gpuSpanUs, gpuIdleUs, kernelUs, communication, steps }: RankReport): Content {
  const card = (label: string, value: Content, tone = "") =>
    html`<div class="card">${label}<b class="${tone}">${value}</b></div>`;
  return html`<div class="cards">${[
    card("GPU busy", share(utilisation), utilisationTone(utilisation)),
    card("span", duration(gpuSpanUs)),
    card("idle", duration(gpuIdleUs)),
    card("kernel time", duration(kernelUs)),
    card("communication", share(communication.share)),
    card("steps", steps ?? "unknown"),
  ]}</div>`;
}
