import fc from "fast-check";
import { parseHTML } from "linkedom";
import { expect, test } from "vitest";
import { html, htmlTable, page } from "../../../report/html/page.ts";

test("any text stays text, in an element and in an attribute", () => {
  const text = fc.array(fc.constantFrom("<b>", "</p>", '"', "'", "&amp;", "<!--", "a", " ")).map((it) => it.join(""));
  fc.assert(
    fc.property(text, (text) => {
      const { document } = parseHTML(page({ title: text, body: html`<p title="${text}">${text}</p>` }));
      const paragraph = document.querySelector("p");
      expect([paragraph.textContent, paragraph.getAttribute("title")]).toEqual([text, text]);
      expect(paragraph.children).toHaveLength(0);
    }),
    { seed: 1 },
  );
});

test("lists join, nested markup is kept, and absent values leave nothing", () => {
  expect(html`${[html`<i>${0}</i>`, "<"]}${false}${null}${undefined}`.markup).toBe("<i>0</i>&#60;");
});

test("numeric columns are marked", () => {
  expect(htmlTable(["a", "b"], [["x", 1]], [1]).markup).toContain('<td>x</td><td class="number">1</td>');
});
