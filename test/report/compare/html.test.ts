import { chromium } from "playwright-core";
import { afterAll, expect, test } from "vitest";
import { renderComparisonHtml } from "../../../report/compare/html.ts";
import { comparisons, largeComparison } from "./comparisons.ts";

const all = await comparisons();
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
afterAll(() => browser.close());
const tab = await browser.newPage({ offline: true, viewport: { width: 420, height: 800 } });
const problems = [];
tab.on("console", (message) => problems.push(message.text()));
tab.on("request", (request) => problems.push(request.url()));
const show = (comparison) => tab.setContent(renderComparisonHtml(comparison));
const texts = (selector) => tab.locator(selector).allTextContents();

test.each(Object.keys(all))("%s: leads with the verdict, fits a phone, and needs no network", async (name) => {
  await show(all[name]);
  expect(await tab.textContent("h1 .badge")).toContain(all[name].verdict);
  expect(await tab.evaluate("document.documentElement.scrollWidth")).toBe(420);
  expect(await tab.content()).not.toMatch(/undefined|\[object|="[^"]*(NaN |Infinity)[^"]*"/);
  expect(problems).toEqual([]);
});

test("a failure is marked by sign and hatching in every view, and a pass in none", async () => {
  await show(all.fail);
  expect(await tab.textContent(".verdict h1 + p")).toContain("expert 5");
  expect(await texts("#error-by-layer .sign")).toEqual(["✕"]);
  expect(await texts("#error-by-position text.fail")).toEqual(["✕ layer 2"]);
  expect(await tab.textContent("#error-by-expert .largest")).toMatch(/^Largest: layer 2 moe, expert 5: 20%/);
  expect(await tab.textContent("#provenance tbody")).toContain("engine.dtypeunsethalf");
  await show(all.pass);
  expect(await texts(".sign, text.fail, .largest")).toEqual([]);
});

test("a deep block shows both sides by head", async () => {
  const kernel = (byHead, wrongHeads) => ({ error: 0.002, limit: 0.01, byHead, wrongHeads });
  const [golden, candidate] = [kernel([0.002, 0.002, 0.002], []), kernel([0.002, 0.002, 0.3], [2])];
  const [first, ...rest] = all.fail.blocks;
  await show({ ...all.fail, blocks: [{ ...first, inside: { fault: "kernel", rows: 9, golden, candidate } }, ...rest] });
  expect(await texts("#error-by-head text.fail")).toEqual(["✕ layer 0"]);
  expect(await tab.textContent("#error-by-head .largest")).toBe("Largest: layer 0 attn, head 2: 30%");
});

test("a waived block stays in sight", async () => {
  await show(all.waived);
  expect(await tab.textContent("#waivers")).toMatch(/applied.*waived: layer 2 moe \(expert 5\).*a known kernel/s);
  expect(await texts("#error-by-layer .sign")).toEqual(["≈"]);
});

test("streams fork, and markup stays text", async () => {
  await show(all.markup);
  expect(await tab.locator("#planted, img").count()).toBe(0);
  for (const place of ["#waivers", "#provenance", "#notes", ".stream", ".lists", ".prompt summary"])
    expect((await texts(place)).join()).toContain("<img src=x id=");
  expect((await texts("details.prompt dt")).slice(0, 4)).toEqual(["both", "", "golden", "candidate"]);
  expect(await texts(".lists h4")).toContainEqual(expect.stringContaining("step 12, the fork"));
});

test("light and dark both keep the text and the shades apart from the page", async () => {
  await show(all.fail);
  const colours = [];
  for (const colorScheme of ["light", "dark"]) {
    await tab.emulateMedia({ colorScheme });
    colours.push(
      await tab.evaluate(`[["body", "backgroundColor"], ["h1", "color"], [".shade-0", "fill"], [".shade-6", "fill"]]
        .map(([selector, key]) => getComputedStyle(document.querySelector(selector))[key])`),
    );
  }
  expect(new Set(colours.flat()).size).toBe(8);
});

test("78 layers of 256 experts make a small page that names the expert", async () => {
  const large = await largeComparison();
  expect(renderComparisonHtml(large).length).toBeLessThan(1e6);
  await show(large);
  expect(await tab.locator("#error-by-layer .column").count()).toBe(156);
  expect(await texts("#error-by-expert text.fail")).toEqual(["✕ layer 41"]);
  expect(await tab.textContent("#error-by-expert .largest")).toContain("layer 41 moe, expert 200: 20%");
  expect(problems).toEqual([]);
});
