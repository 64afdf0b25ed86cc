import { figure, quoted } from "../../../compare/tokens/checks/sentence.ts";
import type { PromptResult, StepView, TokenPair, TokenResult } from "../../../compare/tokens/result.ts";
import { count } from "../../../harness/format.ts";
import { type Content, type Html, html, htmlTable } from "../../html/page.ts";
import { byInterest, measureRows, promptLine, tokenSentences } from "../../tokens.ts";
import type { TokenPass } from "../outline.ts";
import { badge, type Section } from "./parts.ts";

const most = { open: 2, prompts: 1000 };
/** The KL, in nats, from which a step gets each thicker underline. */
const klLevels = [0.01, 0.1, 1];

export function tokenSection({ name, result }: TokenPass): Section {
  const prompts = byInterest(result.prompts);
  const hidden = prompts.length - most.prompts;
  const body = html`${tokenSentences(result).map((sentence, at) => html`<p>${at === 0 && badge(result.verdict)} ${sentence}</p>`)}
${!result.identical && [measureTable(result), differenceTable(result)]}
<h3>Prompts</h3>
<p class="legend">${klLevels.map((from, at) => html`<span><span class="token kl-${at + 1}">token</span> KL ${from}+</span> `)}
<span><span class="token flip near-tie">a<span class="other"> → b</span></span> the candidate prefers b, on a near-tie</span>
<span><span class="token flip real">a<span class="other"> → b</span></span> clearly</span></p>
${prompts.slice(0, most.prompts).map((prompt, at) => promptDetails(prompt, at < most.open && !result.identical))}
${hidden > 0 && html`<p class="muted">And ${count(hidden, "more prompt")}, in the JSON report.</p>`}`;
  return { title: name, body };
}

function measureTable(result: TokenResult): Content {
  const rows = measureRows(result);
  return rows.length > 0 && htmlTable(["measure", "value", "limit", "limit from"], rows, [1, 2]);
}

function differenceTable({ largestDifferences }: TokenResult): Content {
  const rows = largestDifferences.map((pair) => [pair.prompt, pair.step, ...pairCells(pair)]);
  return (
    rows.length > 0 &&
    html`<details><summary>The ${count(rows.length, "largest difference")} among all listed tokens, weighted by probability</summary>
${htmlTable(["prompt", "step", "token", "golden", "candidate", "difference"], rows, [1, 3, 4, 5])}</details>`
  );
}

function pairCells({ token, golden, candidate }: TokenPair): Content[] {
  const logprob = (value: number | null) => (value === null ? "not listed" : value.toFixed(3));
  const change =
    golden === null || candidate === null ? "" : `${candidate > golden ? "+" : ""}${(candidate - golden).toFixed(3)}`;
  return [html`<code>${quoted(token)}</code>`, logprob(golden), logprob(candidate), change];
}

function promptDetails(prompt: PromptResult, open: boolean): Html {
  const { verdict, stream, forkStep } = prompt;
  const title = html`${badge(verdict)}${promptLine(prompt).slice(verdict.length)}`;
  if (!stream) return html`<p class="prompt">${title}</p>`;
  const { from, steps } = stream;
  const split = forkStep === null ? steps.length : Math.max(0, forkStep - from);
  const branch = (side: "golden" | "candidate") =>
    html`<dt>${side}</dt><dd class="stream">${steps.slice(split).map((step, at) => {
      const text = step[side];
      return (
        text !== null &&
        html`<span class="token ${at === 0 && `flip ${step.flip}`}" title="step ${from + split + at}">${visible(text)}</span>`
      );
    })}</dd>`;
  const lists = steps.map(
    ({ top, kl }, at) =>
      top &&
      html`<div><h4>step ${from + at}${from + at === forkStep && ", the fork"}${kl !== null && `: KL ${figure(kl)}`}</h4>${htmlTable(["token", "golden", "candidate", "Δ"], top.map(pairCells), [1, 2, 3])}</div>`,
  );
  return html`<details class="prompt" ${open && "open"}><summary>${title}</summary>
<dl>${split > 0 && html`<dt>${from > 0 ? `from step ${from}` : "both"}</dt><dd class="stream">${steps.slice(0, split).map((step, at) => sharedToken(step, from + at))}</dd>`}
${split < steps.length && html`<dt></dt><dd class="muted">They fork at step ${forkStep}. Later steps are not scored.</dd>${branch("golden")}${branch("candidate")}`}</dl>
${lists.some(Boolean) && html`<details><summary>Logprobs of the likeliest tokens where they differ most</summary><div class="lists">${lists}</div></details>`}</details>\n`;
}

function sharedToken({ golden, candidate, kl, flip, choice }: StepView, step: number): Html {
  const level = klLevels.filter((from) => (kl ?? 0) >= from).length;
  const title = `step ${step}: ${kl === null ? "not scored" : `KL ${figure(kl)}`}`;
  const other = choice !== undefined && html`<span class="other"> → ${visible(choice)}</span>`;
  return html`<span class="token${level > 0 && ` kl-${level}`}${flip && ` flip ${flip}`}" title="${title}">${visible(golden ?? candidate ?? "")}${other}</span>`;
}

function visible(token: string): string {
  return token.replaceAll("\n", "↵").replaceAll("\t", "⇥") || "∅";
}
