import { expect, test } from "vitest";
import { compare } from "../../../api/compare.ts";
import { renderComparisonHtml } from "../../../report/compare/html.ts";
import { renderComparisonJunit } from "../../../report/compare/junit.ts";
import { renderComparisonMarkdown } from "../../../report/compare/markdown.ts";
import { renderComparison } from "../../../report/terminal/compare.ts";
import { oneExpert, port, small, twoFaults } from "../../report/compare/comparisons.ts";
import { scratch } from "../../support/folders.ts";
import { scaleRows, writeRun } from "../../support/runs.ts";

const golden = await writeRun(scratch(), small);
async function judge(...edits) {
  const edit = (values, row) => {
    for (const own of edits) own(values, row);
  };
  return compare({ golden, candidate: await port({ edit }) });
}
const two = await judge(twoFaults);

test("two faults in all layers are two causes, each with its reproducer", () => {
  expect(two.findings).toHaveLength(8);
  expect(two.origin).toEqual({ layer: 0, site: "attn", part: "output" });
  expect(two.causes).toMatchObject([
    { place: "layer 0 attn", layers: [0, 1, 2, 3], patterns: ["gain", "every-row"] },
    { place: "layer 0 moe", layers: [0, 1, 2, 3], patterns: ["gain", "experts"] },
  ]);
  expect(two.next).toEqual([
    `goldens export ${golden} --layer 0 --site attn --out repro.safetensors`,
    `goldens export ${golden} --layer 0 --site moe --out repro-2.safetensors`,
  ]);
});

test.each([renderComparison, renderComparisonMarkdown, renderComparisonHtml, renderComparisonJunit])(
  "%o leads with the causes",
  (render) => {
    const [lead] = render(two).replaceAll("\\", "").split("layer 1 attn");
    expect(lead).toMatch(
      /fault 1 of 2, in every attention block \(attn of layers 0-3\), first in layer 0.*10% to 25%/s,
    );
    expect(lead).toMatch(/fault 2 of 2, in every moe block .*expert 5.*repro-2/s);
  },
);

test("single findings are behind --verbose", () => {
  expect(renderComparison(two)).toContain("and 6 more findings (--verbose)");
  expect(renderComparison(two)).not.toContain("layer 3 attn");
  expect(renderComparison(two, { detail: true })).toContain("layer 3 attn: a gain of 1.25");
});

test("one faulty block keeps its three lines, and the next says which rows the figures cover", async () => {
  const lines = renderComparison(await judge(oneExpert)).split("\n");
  expect(lines.slice(0, 4).map((line) => line.slice(6))).toEqual([
    "layer 2 moe is the first block that is wrong by itself",
    expect.stringMatching(/^a gain of 1.20 in rows routed to expert 5 /),
    expect.stringMatching(/error 20%, limit /),
    expect.stringMatching(
      /worst group of rows; the median error is 20% in \d+ wrong rows, and 0.\d+% in the other \d+/,
    ),
  ]);
});

const decode = (row) => row.decode;
const reversed = (values, { layer, site, role }) =>
  layer === 2 && site === "attn" && role === "output" && values.reverse();
test.each([
  ["other rows", scaleRows(2, "attn", 1.2, decode)],
  ["another kind of error", reversed],
  ["NaN", scaleRows(2, "attn", Number.NaN)],
])("a layer with %s is a cause of its own", async (_, edit) => {
  const result = await judge(scaleRows(1, "attn", 1.2), edit, scaleRows(3, "attn", 1.3));
  expect(result.causes.map(({ layers }) => layers)).toEqual([[1, 3], [2]]);
});

test("a fault that is faint in its first layer is also told as most layers show it", async () => {
  const faint = scaleRows(0, "attn", 1.1, ({ position }) => position >= 20);
  const result = await judge(faint, ...[1, 2, 3].map((layer) => scaleRows(layer, "attn", 1.2)));
  expect(renderComparison(result)).toMatch(
    /every attention block .*, and nothing else.*more layers are like layer 1 attn: a gain of 1.20 in every row/s,
  );
});

test("a larger fault in some rows of one layer stays apart from one that the other layers share", async () => {
  const shared = [1, 2, 3].map((layer) => scaleRows(layer, "attn", 1.1));
  const { causes } = await judge(scaleRows(0, "attn", 1.5, decode), ...shared);
  expect(causes.map(({ layers }) => layers)).toEqual([[0], [1, 2, 3]]);
});

test("a replay that reproduces a fault is of the same target", async () => {
  const edit = scaleRows(2, "moe", 1.2, undefined, "arrival");
  const candidate = await port({ edit, manifest: { asked: { target: "my port", options: ["env"] } } });
  const { next } = await compare({ golden, candidate });
  expect(next).toEqual([`goldens check ${golden} --layer 2 --target 'my port'  # and again --env`]);
});

test("a wrong input is reproduced by a replay", async () => {
  const { next } = await judge(scaleRows(2, "moe", 1.2, undefined, "arrival"));
  expect(next).toEqual([`goldens check ${golden} --layer 2`]);
});

test("a failure says what it did not cover", async () => {
  const result = await compare({ golden, candidate: two.candidate.location, layers: [2] });
  expect(renderComparison(result)).toMatch(/^FAIL.*not covered: .*layers/s);
});

test("a pass has no cause", async () => {
  expect(await judge()).toMatchObject({ verdict: "pass", causes: [] });
});
