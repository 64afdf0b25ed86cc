import { launchSizes } from "../../profile/trace/analyse/launches.ts";
import type { RankReport } from "../../profile/trace/analyse-rank.ts";
import { duration, shorten } from "../../profile/trace/units.ts";
import { type Content, html } from "../html/page.ts";

export const timelineStyle = `
.timeline { align-items: center; color: var(--muted); display: grid; font-size: 0.85rem; gap: 4px 12px; grid-template-columns: auto 1fr; }
.timeline svg { background: var(--panel); display: block; fill: currentColor; width: 100%; }
.timeline .axis { display: flex; justify-content: space-between; }
.timeline .work { color: var(--accent); }
.timeline .step { color: var(--accent); height: 44px; }
.timeline .step:nth-child(even) { y: 56px; }
`;
const width = 1000;
const launchTones = ["good", "warn", "bad"];

/** The GPU's load over its span, with the steps, the longest gaps and the graph launches below it. */
export function timeline({ gaps, gpuSpanUs, launches, stepList }: RankReport): Content {
  if (gaps.activity.length === 0) return null;
  const x = (us: number) => Math.min(width - 2, Math.max(0, (us / gpuSpanUs) * width));
  const block = (atUs: number, us: number, kind: string, title: string) =>
    html`<rect class="${kind}" fill="currentColor" x="${x(atUs).toFixed(1)}" width="${Math.max(2, x(us)).toFixed(1)}" height="100"><title>${title}</title></rect>`;
  const slice = width / gaps.activity.length;
  const outline = gaps.activity.map(
    (busy, index) => `V${Math.round(100 - busy * 100)}H${((index + 1) * slice).toFixed(1)}`,
  );
  // One mark for each place and size is all that can be seen, and larger launches are drawn over smaller ones.
  const marks = launchSizes.flatMap((size, level) => {
    const places = new Map(
      launches.timeline.filter((it) => it.size === size).map((it) => [Math.round(x(it.atUs)), it]),
    );
    return [...places.values()].map(({ atUs, durationUs: us }) =>
      block(atUs, us, launchTones[level]!, `${size}: ${duration(us)}`),
    );
  });
  const steps = stepList
    .slice(0, width * 2)
    .flatMap(({ gpu, name }) => (gpu ? block(gpu.atUs, gpu.spanUs, "step", `${name}: ${duration(gpu.spanUs)}`) : []));
  const holes = gaps.longest.map(({ atUs, durationUs: us, cause, queued }) => {
    const reason = queued ? "a wait on the GPU" : shorten(cause ?? "unknown");
    return block(atUs, us, us > 3000 ? "bad" : us > 1000 ? "warn" : "muted", `${duration(us)}: ${reason}`);
  });
  return html`<div class="timeline">
${lane("GPU busy", 64, [html`<path class="work" fill="currentColor" d="M0 100${outline}V100Z"/>`])}
${lane("steps", 16, steps)}${lane("longest gaps", 16, holes)}${lane("graph launches", 16, marks)}
<span></span><div class="axis">${[0, 0.25, 0.5, 0.75, 1].map((part) => html`<span>${duration(part * gpuSpanUs)}</span>`)}</div>
</div>`;
}

function lane(label: string, height: number, marks: Content[]): Content {
  const svg = html`<svg role="img" aria-label="${label} over time" viewBox="0 0 ${width} 100" preserveAspectRatio="none" height="${height}">${marks}</svg>`;
  return marks.length > 0 && html`<span>${label}</span>${svg}`;
}
