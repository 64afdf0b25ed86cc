import type { Comparison } from "../../compare/result.ts";
import { count } from "../../harness/format.ts";
import { version } from "../../harness/package.ts";
import { type Content, html, htmlTable, page } from "../html/page.ts";
import { evidenceSentence, findingSentence } from "../sentences.ts";
import { heatPatterns } from "./html/heat-map.ts";
import { layerSection } from "./html/layers.ts";
import { badge, type Section } from "./html/parts.ts";
import { comparisonStyle } from "./html/style.ts";
import { tensorSection } from "./html/tensors.ts";
import { tokenSection } from "./html/tokens.ts";
import { expertSection, headSection, positionSection } from "./html/views.ts";
import { diagnosis, otherFindings, tokenPasses } from "./outline.ts";

/** One file that needs no network and runs no script. */
export function renderComparisonHtml(comparison: Comparison): string {
  const { verdict, summary, golden, candidate, next } = comparison;
  const sections = [
    findingSection(comparison),
    waiverSection(comparison),
    layerSection(comparison),
    positionSection(comparison),
    expertSection(comparison),
    headSection(comparison),
    tensorSection(comparison),
    ...tokenPasses(comparison).map(tokenSection),
    provenanceSection(comparison),
    noteSection(comparison),
  ].filter((section) => section !== false);
  const anchor = ({ title }: Section) => title.toLowerCase().replaceAll(" ", "-");
  const body = html`
<header class="verdict ${verdict}">
<h1>${badge(verdict)} ${summary}</h1>
${diagnosis(comparison).map(([first, ...under]) => html`<p>${first}</p>${under.map((line) => html`<p class="under">${line}</p>`)}`)}
<p class="muted"><code>${candidate.location}</code> against the golden <code>${golden.location}</code></p>
${next.length > 0 && html`<pre>${next.join("\n")}</pre>`}
</header>
${heatPatterns}
<nav>${sections.map((section) => html`<a href="#${anchor(section)}">${section.title}</a> `)}</nav>
${sections.map((section) => html`<section id="${anchor(section)}"><h2>${section.title}</h2>${section.body}</section>\n`)}
<footer class="muted">goldens ${version}</footer>`;
  return page({ title: `goldens compare: ${verdict.toUpperCase()}, ${summary}`, body, style: comparisonStyle });
}

/** More would push the plots off the first screens. */
const mostOpenFindings = 6;

function findingSection(comparison: Comparison): Section | false {
  const rows = otherFindings(comparison).map((finding): Content[] => [
    badge(finding.verdict),
    finding.place,
    finding.message,
    evidenceSentence(finding),
  ]);
  const table = htmlTable(["verdict", "place", "what is wrong", "evidence"], rows);
  const body =
    rows.length > mostOpenFindings || comparison.causes.length > 0
      ? html`<details><summary>${count(rows.length, "finding")}</summary>${table}</details>`
      : table;
  return rows.length > 0 && { title: "More findings", body };
}

function waiverSection({ waivers = [] }: Comparison): Section | false {
  const rows = waivers.map(({ state, place, message, reason, expires, findings }) => [
    html`<b class="${state === "applied" || state === "unused" ? "warn" : "bad"}">${state}</b>`,
    place,
    html`${message}${findings.map((finding) => html`<br>waived: ${findingSentence(finding)}`)}`,
    reason,
    expires,
  ]);
  return (
    rows.length > 0 && {
      title: "Waivers",
      body: htmlTable(["state", "place", "outcome", "reason", "until"], rows, [4]),
    }
  );
}

function provenanceSection({ provenance, candidate }: Comparison): Section | false {
  const value = (text: string | null) =>
    text === null ? html`<i class="muted">unset</i>` : html`<code>${text}</code>`;
  const changed = new Set(provenance.map(({ key }) => key));
  const rest = Object.entries(candidate.provenance).filter(([key]) => !changed.has(key));
  const differing = provenance.map(({ key, before, after }) => [key, value(before), value(after)]);
  const body = html`${differing.length > 0 && htmlTable(["differs", "golden", "candidate"], differing)}
<details><summary>${count(rest.length, differing.length > 0 ? "other setting" : "setting")} of the candidate</summary>
${htmlTable(
  ["setting", "value"],
  rest.map(([key, text]) => [key, value(text)]),
)}</details>`;
  return differing.length + rest.length > 0 && { title: "Provenance", body };
}

function noteSection({ notes }: Comparison): Section | false {
  return notes.length > 0 && { title: "Notes", body: notes.map((note) => html`<p>${note}</p>`) };
}
