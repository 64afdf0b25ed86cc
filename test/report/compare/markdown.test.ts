import { marked } from "marked";
import { expect, test } from "vitest";
import { renderComparisonMarkdown } from "../../../report/compare/markdown.ts";
import { renderComparison } from "../../../report/terminal/compare.ts";
import { comparisons } from "./comparisons.ts";

const all = await comparisons();

test("it leads with the verdict and the diagnosis", () => {
  expect(renderComparisonMarkdown(all.fail)).toMatch(/^<!--.*\n\n## ❌ FAIL: layer 2 moe.*\n\n.*\n\n- .*expert 5/);
  expect(renderComparisonMarkdown(all.inconclusive)).toContain("INCONCLUSIVE: the candidate: it lacks");
});

test("a waived finding shows here and in the terminal", () => {
  for (const text of [renderComparisonMarkdown(all.waived), renderComparison(all.waived)])
    expect(text).toMatch(/PASS.*apart from 1 waived finding.*a known kernel.*waived: layer 2 moe \(expert 5\)/s);
});

test("markup stays text", () => {
  const page = marked.parse(renderComparisonMarkdown(all.markup));
  expect(page).toContain("&lt;img src=x");
  expect(page).not.toMatch(/<(img|a|strong)\b|@team/);
  expect(page.match(/<\/details>/g)).toHaveLength(page.match(/<details>/g).length);
  for (const text of [page, renderComparison(all.markup, { detail: true })]) expect(text).not.toContain("\x1b");
});

test.each(["#", "\0", "`", "word "])("it fits a comment however many and long the texts are: %j", (letter) => {
  const swollen = (value, key) => {
    if (Array.isArray(value))
      return Array.from({ length: key === "steps" ? 0 : 25 }, () => value[0])
        .filter(Boolean)
        .map(swollen);
    if (value && typeof value === "object")
      return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, swollen(inner, name)]));
    return typeof value === "string" && !["verdict", "status", "site"].includes(key) ? letter.repeat(400) : value;
  };
  const { tokens, waivers, provenance, notes } = all.markup;
  const text = renderComparisonMarkdown(
    swollen({ ...all.exact, tokens, production: tokens, waivers, provenance, notes }),
  );
  expect(text.length).toBeLessThan(65_536);
  expect(text).toMatch(/And \d+ more/);
});
