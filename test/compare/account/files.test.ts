import { describe, expect, test } from "vitest";
import { range, rowsOf, writeDump } from "../../goldens/dumps/dumps.ts";
import { asResponse, floats, saveFiles } from "../../support/files.ts";
import { gives, throughEveryGate } from "../../support/gates.ts";
import { simulate } from "../../support/logits.ts";

const out = floats("out", 8, 32);
const changed = (array, change) => ({ ...array, data: array.data.map(change) });
const nan = changed(out, () => Number.NaN);
const beside = { "response.json": asResponse(simulate()[0]), "same.npy": floats("same", 4, 32) };
const judge = async (ours, theirs, ...rest) =>
  throughEveryGate(await saveFiles(ours), await saveFiles(theirs), ...rest);

describe("every file and value of a golden is compared", () => {
  test.each([
    ["out.npy", out, nan, "fail"],
    ["a/b/c/d/out.npy", out, nan, "fail"],
    ["out.dump", { out }, { out: nan }, "fail"],
    ["ids.pt", { out, token_ids: [1, 2, 3] }, { out, token_ids: [1, 9, 3] }, "fail"],
    ["text.pt", { out, answer: "Paris" }, { out, answer: "!!!!" }, "inconclusive"],
    ["out.bin", Buffer.from(out.data.buffer), Buffer.from(nan.data.buffer), "inconclusive"],
    ["generated.txt", "The answer is 56", "!!!!", "inconclusive"],
    ["gsm8k.json", { accuracy: 0.95 }, { accuracy: 0.02 }, "inconclusive"],
    ["wide.pt", { time_embedding: [0.5, 0.25] }, { time_embedding: [1.5, 0.25] }, "fail"],
    ["out.csv", "0.5,0.25\n0.125,1.5\n", "0.5,0.25\n0.125,9.5\n", "inconclusive"],
  ])("%s", async (name, right, wrong, verdict) => {
    const golden = { ...beside, [name]: right };
    expect(await judge(golden, golden)).toEqual(gives("pass"));
    expect(await judge(golden, { ...beside, [name]: wrong })).toEqual(gives(verdict));
    expect(await judge(golden, beside)).toEqual(gives("inconclusive"));
  });

  test.each([
    ["timings", "out.pt", (at) => ({ out, tokens_per_s: 9.5 + at, peak_mem_gb: 0.5 + at, git_sha: `a${at}` })],
    ["another tool's manifest", "manifest.json", (at) => ({ job: at })],
    ["the environment", "env.txt", (at) => `driver ${at}`],
  ])("%s may differ", async (_, name, content) => {
    expect(await judge({ ...beside, [name]: content(0) }, { ...beside, [name]: content(1) })).toEqual(gives("pass"));
  });

  test.each([0, Infinity])("a result that is %d everywhere on both sides proves nothing", async (value) => {
    const files = { ...beside, "out.npy": changed(out, () => value) };
    expect(await judge(files, files)).toEqual(gives("inconclusive", /"out"/));
  });

  test("a massive activation hides no error in the rest of its row", async () => {
    const withOutlier = (gain) => ({
      "x.npy": changed(out, (value, at) => (at % 32 ? gain * value : 300 + 40 * value)),
    });
    expect(await judge(withOutlier(1), withOutlier(1.001))).toEqual(gives("pass"));
    expect(await judge(withOutlier(1), withOutlier(1.2))).toEqual(gives("fail"));
  });

  test("a log that differs, and what the user leaves out, are listed", async () => {
    const [ours, theirs] = [out, nan].map((own, at) => ({ ...beside, "out.npy": own, "run.log": `took ${at} s` }));
    const result = await judge(ours, theirs, { ignore: ["out.npy"] }, ["--ignore", "out.npy"]);
    expect(result).toEqual(gives("pass", /out\.npy \(ignored\).*run\.log/));
  });
});

describe.each([-3.4028234663852886e38, -1e30, -1e9, -65504, -1e4, -Infinity])("scores masked with %d", (mask) => {
  const scores = (seed, change = (value) => value, reach = 0) => ({
    "scores.npy": changed(floats(seed, 32, 32), (value, at) => (at % 32 > (at >> 5) + reach ? mask : change(value))),
  });

  test.each([
    ["unrelated", scores("b"), "fail"],
    ["masked one place later", scores("a", undefined, 1), "fail"],
    ["rounded", scores("a", (value) => value * (1 + 2e-7)), "pass"],
  ])("%s", async (_, candidate, verdict) => {
    expect(await judge(scores("a"), candidate)).toEqual(gives(verdict));
  });
});

test("the lowest float and minus infinity mask alike", async () => {
  const masked = (mask) => ({ "scores.npy": changed(out, (value, at) => (at % 32 > 20 ? mask : value)) });
  expect(await judge(masked(-3.4e38), masked(-Infinity))).toEqual(gives("pass"));
  expect(await judge(masked(-3.4e38), masked(-Infinity), { exact: true }, ["--exact"])).toEqual(gives("fail"));
  // An overflow in float16.
  expect(await judge(masked(-7e4), masked(-Infinity))).toEqual(gives("fail"));
});

describe("a dump", async () => {
  const rows = [
    range(0, 5),
    ...range(5, 15).map((at) => [at]),
    range(0, 16),
    range(16, 21),
    ...range(21, 32).map((at) => [at]),
  ];
  const without = (isLost) => writeDump({ rows, edit: (entries, file) => (isLost(file) ? undefined : entries) });
  const golden = await writeDump({ rows });

  test.each([
    ["20 of its 21 decode calls", () => without(({ call }) => rows[call].length === 1 && call > 1)],
    ["its last call", () => without(({ call }) => call === rows.length - 1)],
    [
      "two prefill calls of one block",
      () => without((own) => own.layer === 1 && own.site === "moe" && [0, 12].includes(own.call)),
    ],
    ["e2e_goldens.pt", () => writeDump({ rows, e2e: false })],
    ["one key", () => writeDump({ rows, edit: (entries) => entries.filter(([key]) => key !== "q") })],
  ])("without %s is inconclusive, and claims nothing for it", async (_, make) => {
    const result = await throughEveryGate(golden, await make());
    expect(result).toEqual(gives("inconclusive"));
    expect(result.text).not.toMatch(/every compared row is identical|block would fail/);
  });

  test("with NaN in a tensor of a whole call does not pass", async () => {
    const withCache = (value) =>
      writeDump({ edit: (entries) => [...entries, ["kv_cache", rowsOf(range(0, 3), [8], () => value)]] });
    expect(await throughEveryGate(await withCache(1), await withCache(2))).toEqual(gives("pass", /kv_cache/));
    expect(await throughEveryGate(await withCache(1), await withCache(Number.NaN))).toEqual(
      gives("inconclusive", /NaN/),
    );
  });

  test("that is whole passes", async () => {
    expect(await throughEveryGate(golden, await writeDump({ rows }))).toEqual(gives("pass"));
  });
});
