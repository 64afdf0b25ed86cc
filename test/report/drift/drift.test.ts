import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { renderDriftHtml } from "../../../report/drift/html.ts";
import { renderDriftMarkdown } from "../../../report/drift/markdown.ts";
import { plotShape } from "../../../report/drift/plot.ts";
import { renderDriftTerminal } from "../../../report/drift/terminal.ts";
import { renderSummary } from "../../../report/nightly/summary.ts";
import { driftOf, eventfulHistory, makeHistory, shaOf } from "../../nightly/drift/history.ts";

const markup = '<img src=x id="planted"> | **bold** \x1b[2J';
const history = eventfulHistory(100, 4).map((result, depth) => ({
  ...result,
  commit: { ...result.commit, subject: markup, depth },
  metrics: result.metrics.map((metric) => ({ ...metric, name: markup })),
  provenance: { note: markup + depth },
}));
const drift = driftOf(history);

test("the terminal names the block, the commit and what else changed", () => {
  const text = renderDriftTerminal(drift);
  expect(text).toMatch(new RegExp(`^FAIL  layer 2 moe began to fail at ${shaOf(80).slice(0, 10)}`));
  expect(text).toMatch(/layer 3 attn .* worse, within the limit +▁.*█/);
  expect(text).toContain("note: <img");
  expect(text).not.toContain("\x1b");
});

test("markup stays text in Markdown", () => {
  for (const text of [renderDriftMarkdown(drift), renderSummary(history.at(-1))]) {
    expect(text).toContain("\\<img");
    expect(text).not.toMatch(/(?<!\\)<img|\*\*bold/);
  }
});

test("a history in which everything changes still fits a pull request comment", () => {
  const restless = driftOf(
    makeHistory({ nights: 200, layers: 20, shape: (_, night) => 1 + (Math.floor(night / 10) % 2) }),
  );
  expect(restless.events).toHaveLength(19);
  expect(renderDriftMarkdown(restless).length).toBeLessThan(65_536);
});

test("the page draws each change, and markup stays text", async () => {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  onTestFinished(() => browser.close());
  const tab = await browser.newPage({ offline: true, viewport: { width: 420, height: 800 } });
  const errors = [];
  tab.on("console", (message) => errors.push(message.text()));
  for (const shown of [driftOf(makeHistory({ nights: 1 })), drift]) await tab.setContent(renderDriftHtml(shown));
  expect(await tab.textContent("h1")).toContain("FAIL layer 2 moe");
  expect(await tab.textContent("h2")).toContain('<img src=x id="planted">');
  expect(await tab.locator("#planted").count()).toBe(0);
  expect(await tab.locator("svg.plot").count()).toBe(drift.events.length);
  expect(await tab.evaluate("document.documentElement.scrollWidth")).toBe(420);
  expect(errors).toEqual([]);
});

test("the shape of a long series stays small, and keeps a spike of one night", () => {
  const values = Array.from({ length: 5000 }, (_, at) => (at === 1234 ? 2 : at % 7 === 0 ? null : 1));
  const { markup } = plotShape({ ...drift.series[0], values });
  expect(markup).toContain(" 1234 3 ");
  expect(markup.length).toBeLessThan(4000);
});
