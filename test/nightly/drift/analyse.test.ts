import { expect, test } from "vitest";
import { drift } from "../../../api/drift.ts";
import { sparkline } from "../../../report/drift/sparkline.ts";
import { renderDriftTerminal } from "../../../report/drift/terminal.ts";
import { eventNotes } from "../../../report/drift/words.ts";
import { scratch } from "../../support/folders.ts";
import { buildFailed, driftOf, eventfulHistory, makeHistory, shaOf, storeHistory } from "./history.ts";

const brief = ({ events, series }) =>
  events.map(
    ({ kind, moves }) => `${kind}: ${moves.map((move) => `${series[move.series].name} ${move.effect}`).join(", ")}`,
  );

test("names each change, its commits and its provenance, and passes over the spike", () => {
  const found = driftOf(eventfulHistory(100, 4));
  expect(brief(found)).toEqual([
    "step: layer 2 moe fails",
    "creep: layer 3 attn worse",
    "step: serve/throughput better",
    "step: serve/throughput worse, since undone",
  ]);
  expect(found.events[0]).toMatchObject({
    from: 79,
    to: 80,
    commits: 20,
    provenance: [{ key: "torch.version", before: "2.13.0", after: "2.14.0" }],
  });
  expect(found.summary).toContain(`layer 2 moe began to fail in ${shaOf(79).slice(0, 10)}..${shaOf(80).slice(0, 10)}`);
});

test("a quiet year of 156 blocks passes", () => {
  expect(driftOf(makeHistory({ nights: 365, layers: 78 }))).toMatchObject({ verdict: "pass", events: [] });
});

test("blocks that change together are one event, and a failed build widens its range", () => {
  const shape = (name, night) => (night >= 30 && /^layer \d moe/.test(name) ? 1.5 : 1);
  const { events, verdict } = driftOf(makeHistory({ shape, edit: (night) => (night === 30 ? buildFailed : {}) }));
  expect(verdict).toBe("fail");
  expect(events).toMatchObject([{ from: 29, to: 31, commits: 40, moves: { length: 4 } }]);
});

test("a fault that leaves the median error alone is dated by its verdicts", () => {
  const fault = { status: "fail", summary: "only expert 3", origin: "layer 1 moe", failed: ["layer 1 moe"] };
  const found = driftOf(makeHistory({ edit: (night) => (night >= 40 ? fault : {}) }));
  expect(brief(found)).toEqual(["step: layer 1 moe fails"]);
  expect(found.events).toMatchObject([{ from: 39, to: 40 }]);
  expect(eventNotes(found, found.events[0]).join("\n")).toMatch(/^only expert 3\n.*median row's error/);
});

test("an error that stops being finite is a step", () => {
  const history = makeHistory();
  for (const { errors } of history.slice(50)) errors[1].error = null;
  expect(driftOf(history).events).toMatchObject([{ to: 50, moves: [{ after: Infinity, effect: "worse" }] }]);
});

test("a benchmark that is no longer measured is pointed out", () => {
  const { notes } = driftOf(makeHistory({ edit: (night) => (night > 50 ? { metrics: [] } : {}) }));
  expect(notes).toEqual(["1 series had no value in the newest run, such as serve/throughput"]);
});

test("a new golden is not a change", () => {
  const shape = (name, night) => (night >= 30 && name.includes("layer") ? 2 : 1);
  const found = driftOf(makeHistory({ shape, edit: (night) => (night >= 30 ? { golden: "second" } : {}) }));
  expect(found).toMatchObject({
    verdict: "pass",
    events: [],
    notes: [expect.stringContaining("30 results against another golden")],
  });
});

test("too few results, or a newest one that did not pass, is never a pass", () => {
  expect(driftOf(makeHistory({ nights: 3 })).verdict).toBe("inconclusive");
  expect(driftOf(makeHistory({ edit: (night) => (night === 59 ? buildFailed : {}) })).verdict).toBe("inconclusive");
  expect(driftOf(makeHistory({ shape: (_, night) => (night === 59 ? 9 : 1) }))).toMatchObject({
    verdict: "fail",
    events: [],
  });
});

test("a store is read in the order of its commits, for one device", async () => {
  const store = storeHistory(scratch(), eventfulHistory(50, 4));
  expect((await drift({ store, last: 5 })).points.map(({ sha }) => sha)).toEqual([45, 46, 47, 48, 49].map(shaOf));
  storeHistory(store, makeHistory({ edit: () => ({ device: "H100_NVL" }) }));
  await expect(drift({ store })).rejects.toThrow("Choose one with --device");
  expect((await drift({ store, device: "H100 NVL" })).verdict).toBe("pass");
  await expect(drift({ store, branch: "typo" })).rejects.toThrow("holds no results");
});

const stepped = (factorAt) => (name, night) => (name === "layer 2 moe" ? factorAt(night) : 1);

test.each([
  [
    "a benchmark that has long been failing",
    { edit: (night) => (night >= 45 ? { metrics: [], problems: ["bench failed"] } : {}) },
    /^INCONCLUSIVE .*last 15 results lacks a benchmark.*15 results ago/s,
  ],
  [
    "a fix on the last night",
    { shape: stepped((night) => (night >= 30 && night < 59 ? 8 : 1)) },
    /the newest commit passes.*over the limit then, within it now/s,
  ],
  [
    "a small step, by its own limit and not by a later failure",
    { shape: stepped((night) => (night >= 50 ? 8 : night >= 25 ? 2 : 1)) },
    /0\.6% .* 1% +worse, within the limit then, over it now/,
  ],
  [
    "a failure behind a failed build",
    { shape: stepped((night) => (night >= 58 ? 8 : 1)), edit: (night) => (night === 59 ? buildFailed : {}) },
    /the last commit with a verdict, \w+, failed: layer 2 moe/,
  ],
  [
    "failures that come and go",
    { shape: stepped((night) => (night % 4 === 1 ? 8 : 1)) },
    /5 of the last 20 verdicts are failures/,
  ],
  [
    "a change of settings",
    {
      shape: stepped((night) => (night >= 30 ? 2 : 1)),
      edit: (night) => ({ settings: { engine: night >= 30 ? "b" : "a" } }),
    },
    /goldens.yaml engine: a → b/,
  ],
])("the report names %s", (_, history, words) =>
  expect(renderDriftTerminal(driftOf(makeHistory(history)))).toMatch(words),
);

test("a sparkline ends in the newest point", () => {
  expect(sparkline({ values: [...Array(99).fill(1), 8] })).toBe(`${"▁".repeat(31)}█`);
});
