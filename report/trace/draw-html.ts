import { shorten } from "../../profile/trace/units.ts";
import { type Content, type Html, html, htmlTable } from "../html/page.ts";
import { columnsOf, type Section, type Value } from "./section.ts";

export const sectionStyle = `
.bar { background: var(--panel); display: inline-block; height: 12px; vertical-align: middle; min-width: 90px; width: 22vw; max-width: 280px; }
.bar i { background: currentColor; display: block; height: 100%; }
.bar:not(.good, .warn, .bad, .muted) { color: var(--accent); }
td > code, td > details { display: block; min-width: 260px; }
td summary { list-style: none; }
td details[open] summary { color: var(--muted); }
.long { max-height: 70vh; overflow-y: auto; }
`;
const rowLimit = 2000;

export function drawSection({ title, lines = [], header, rows = [] }: Section): Html {
  const { names, numeric } = columnsOf(header);
  const cells = rows.slice(0, rowLimit).map((row) => row.map(contentOf));
  return html`<h2>${title}</h2>
${lines.map((line) => html`<p>${line}</p>`)}
${rows.length > 0 && html`<div class="${rows.length > 40 && "long"}">${htmlTable(names, cells, numeric)}</div>`}
${rows.length > rowLimit && html`<p class="muted">The JSON report has ${rows.length - rowLimit} more.</p>`}`;
}

function contentOf(value: Value): Content {
  if (typeof value !== "object") return value;
  if ("text" in value) return html`<span class="${value.tone}">${value.text}</span>`;
  if ("bar" in value)
    return html`<span class="bar ${value.tone}"><i style="width:${(value.bar * 100).toFixed(1)}%"></i></span>`;
  const brief = html`<code>${shorten(value.code, value.length)}</code>`;
  if (value.code.length <= (value.length ?? 90)) return brief;
  return html`<details><summary>${brief}</summary><code>${value.code}</code></details>`;
}
