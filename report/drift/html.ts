import type { Drift, DriftEvent, Series } from "../../nightly/drift/drift.ts";
import { shortSha } from "../../nightly/ledger/result.ts";
import { type Content, html, htmlTable, page } from "../html/page.ts";
import { plotMove, plotShape, plotStyle } from "./plot.ts";
import { type DriftTable, eventTables, remarks, seriesRow } from "./words.ts";

const style = `${plotStyle}
.shapes { display: grid; gap: 8px; grid-template-columns: repeat(auto-fill, minmax(250px, 1fr)); }
.shapes .card { font-size: 0.85rem; padding: 6px 10px 2px; }
.shapes .changed { outline: 2px solid var(--warn); }
figure { margin: 12px 0 0; }
figcaption { color: var(--muted); font-size: 0.87rem; }
details { margin-top: 24px; }
`;

export function renderDriftHtml(drift: Drift): string {
  const tone = { pass: "good", fail: "bad", inconclusive: "warn" }[drift.verdict];
  const changed = new Set(drift.events.flatMap(({ moves }) => moves.map(({ series }) => drift.series[series])));
  const shapes = (title: string, kind: Series["kind"]) => {
    const series = drift.series.filter((one) => one.kind === kind);
    const drawn = series.filter(({ values }) => values.some(Boolean));
    const zeros = series.length - drawn.length;
    return (
      series.length > 0 &&
      html`<h2>${title}</h2>
${zeros > 0 && html`<p class="muted">${zeros} of ${series.length} are zero throughout, and not drawn.</p>`}
<div class="shapes">${drawn.map((one) => shape(one, changed.has(one)))}</div>`
    );
  };
  const results = drift.points
    .toReversed()
    .map(({ sha, date, status, subject, summary }) => [
      html`<code>${shortSha(sha)}</code>`,
      date.slice(0, 10),
      status,
      html`${subject}${status !== "pass" && html`<br><span class="muted">${summary}</span>`}`,
    ]);
  return page({
    title: `Drift: ${drift.repository} on ${drift.device}`,
    style,
    body: html`<h1><span class="${tone}">${drift.verdict.toUpperCase()}</span> ${drift.summary}</h1>
${remarks(drift).map((line) => html`<p class="muted">${line}</p>`)}
${eventTables(drift).map((table) => section(drift, table.event, table))}
${shapes("Benchmarks", "benchmark")}
${shapes("Errors against the golden", "error")}
<details><summary>Every result</summary>${htmlTable(["commit", "date", "result", "subject"], results, [0, 1])}</details>`,
  });
}

function section(drift: Drift, event: DriftEvent, { title, header, numeric, rows, notes, next }: DriftTable): Content {
  const cells = rows.map((row) => row.cells);
  return html`<section><h2>${title}</h2>
${htmlTable(header, cells, numeric)}
<ul>${notes.map((note) => html`<li>${note}</li>`)}</ul>
${next && html`<pre>${next}</pre>`}
<figure>${plotMove(drift, event, event.moves[0]!)}
<figcaption>${rows[0]!.series.name}. The band is the range of the change; × is a commit that did not build or run.</figcaption></figure>
</section>`;
}

function shape(series: Series, changed: boolean): Content {
  const [name, newest, limit] = seriesRow(series);
  return html`<div class="card ${changed && "changed"}"><strong>${name}</strong>${changed && " (changed)"}<br>
<span class="muted">${newest}${limit && `, limit ${limit}`}</span>${plotShape(series)}</div>`;
}
