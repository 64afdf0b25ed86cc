import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compare } from "../../../api/compare.ts";
import { shareCallLayout } from "../../../goldens/dumps/share.ts";
import { writePt } from "../../../goldens/formats/torch/write.ts";
import { openRun } from "../../../goldens/open.ts";
import { scratch } from "../../support/folders.ts";
import { calls, contentOf, ints, range, rowsOf, tabulate, writeDump } from "./dumps.ts";

const open = async (options) => openRun(await writeDump(options));
const unnamed = (entries) => entries.map(([, tensor], index) => [`t${index}`, tensor]);
const unplaced = (entries) => entries.filter(([key]) => key !== "positions");
const batched = (entries) => entries.map(([key, tensor]) => [key, { ...tensor, shape: [1, ...tensor.shape] }]);
const withIdsAndSlots = (entries, { call }) => [
  ["tokens", ints(calls[call].map((position) => (position * 7919) % 101))],
  ["slots", ints(calls[call].map((position) => 64 + position))],
  ...entries,
];

const plain = await contentOf(await open());

test("a dump folder gives cases, generations, roles and the other keys", async () => {
  const run = await open();
  expect(run.cases).toMatchObject([{ name: "prompt-0", promptIds: range(100, 105) }, { promptLength: 21 }]);
  expect(run.generations[0]).toMatchObject({ tokens: [7, 8], logprobs: [0, -0.125], text: "hi" });
  expect(run.generations[0].top[0]).toEqual({ keys: [7, 8], logprobs: [0, -Infinity] });
  expect(Object.keys(plain["1 moe output"])).toEqual([
    ...range(0, 7).map((p) => `0:${p}`),
    ...range(0, 23).map((p) => `1:${p}`),
  ]);
  expect(plain["1 moe expertIds"]["1:22"]).toEqual([6, 7]);
  expect(plain["1 moe routerLogits"]["0:6"][1]).toBe(5);
  expect(plain["0 attn selection"]["0:1"]).toEqual([1, 0, -1, -1]);
  expect((await tabulate((await run.readBlock(run.blocks[0])).others.q))["1:17"]).toEqual(Array(24).fill(17));
  expect(run.notes).toEqual([]);
});

let written = 0;
test.each([
  ["meaningless keys", { edit: unnamed }, /t0 as input/],
  ["meaningless keys in reverse order", { edit: (entries) => unnamed(entries.toReversed()) }, /as output/],
  [
    "meaningless keys beside token ids and slots",
    { edit: (...file) => unnamed(withIdsAndSlots(...file)) },
    /t3 as positions/,
  ],
  [
    "positions only in attention files",
    { edit: (entries, { site }) => (site === "moe" ? unplaced(entries) : entries) },
    /moe files have no positions/,
  ],
  [
    "positions only in expert files",
    { edit: (entries, { site }) => (site === "attn" ? unplaced(entries) : entries) },
    /attn files have no positions/,
  ],
  ["no positions", { edit: unplaced }, /prompts' lengths/],
  ["no positions and no e2e file", { edit: unplaced, e2e: false }, /row counts$/m],
  ["a batch axis, no names and no positions", { edit: (entries) => unnamed(batched(unplaced(entries))) }, /row counts/],
  ["a batch axis", { edit: batched }, /^$/],
  ["no e2e file", { e2e: false }, /^$/],
  ["safetensors", { extension: "safetensors" }, /^$/],
  [".npz", { extension: "npz" }, /^$/],
  ["a counter of files for a call number", { number: () => written++ }, /^$/],
  ["padding rows and a warm-up", { rows: [[0, 0, 0], ...calls.map((rows) => [...rows, 0, 0])] }, /17 rows of padding/],
])("%s changes no row", async (_, options, note) => {
  const run = await open(options);
  expect(await contentOf(run)).toEqual(plain);
  expect(run.notes.join("\n")).toMatch(note);
});

test("missing files lose only their own rows", async () => {
  const run = await open({
    edit: (entries, { call, layer, site }) =>
      call === 1 || (call === 4 && site === "attn" && layer === 0) ? undefined : unplaced(entries),
  });
  const { "0:5": _, ...rest } = plain["1 moe output"];
  expect((await contentOf(run))["1 moe output"]).toEqual(rest);
});

test("a prompt that the e2e file does not list shifts no other", async () => {
  const run = await open({ rows: [range(0, 3), [3], ...calls] });
  expect(run.cases.map(({ name }) => name)).toEqual(["prompt-0", "prompt-1", "unlisted-0"]);
  expect((await contentOf(run))["0 attn output"]).toMatchObject(plain["0 attn output"]);
});

test("a dump that cannot place its rows takes their places from the other, whichever side it is", async () => {
  const rows = [
    [0, 1, 2, 0, 1],
    [3, 2],
    [4, 3, 0, 1, 15, 16],
  ];
  const [full, bare] = [await open({ rows, e2e: false }), await open({ rows, e2e: false, edit: unplaced })];
  expect(await contentOf(bare)).not.toEqual(await contentOf(full));
  expect(await contentOf(shareCallLayout(full, bare)[1])).toEqual(await contentOf(full));
  expect(shareCallLayout(bare, full)[0].notes.at(-1)).toMatch(/by call number and shape/);
  expect(shareCallLayout(await open(), bare)[1]).toBe(bare);
});

test("one call's file finds its prompt in the other dump", async () => {
  const folder = await writeDump();
  const [, lone] = shareCallLayout(await openRun(folder), await openRun(join(folder, "moe_layer1_call5.pt")));
  expect((await contentOf(lone))["1 moe output"]).toEqual({ "1:21": plain["1 moe output"]["1:21"] });
});

test("cache pages are one row a call, and their addresses are set aside with a note", async () => {
  const extras = (call) => [
    ["kv_cache", rowsOf(range(0, 3), [4], () => call)],
    ["slot_mapping", ints(calls[call])],
  ];
  const run = await open({ edit: (entries, { call }) => [...entries, ...extras(call)] });
  const { others } = await run.readBlock({ layer: 1, site: "attn" });
  expect(Object.keys(others)).toEqual(["q", "kv_cache"]);
  expect((await tabulate(others.kv_cache))["1:15"]).toEqual(Array(12).fill(3));
  expect(run.notes.join()).toContain("not compared: slot_mapping");
});

test("a block is read without the other layers' files", async () => {
  const folder = await writeDump();
  writeFileSync(join(folder, "attn_layer1_call2.pt"), "broken");
  const run = await openRun(folder);
  await run.readBlock({ layer: 1, site: "moe" });
  await expect(run.readBlock({ layer: 1, site: "attn" })).rejects.toThrow(/attn_layer1_call2\.pt: it is not a \.pt/);
});

test("one file opens alone, and `names` gives a key its role", async () => {
  const path = join(await writeDump(), "attn_layer1_call4.pt");
  const run = await openRun(path, { names: { q: "output", out: "projected" } });
  expect(run.blocks).toEqual([{ layer: 1, site: "attn" }]);
  expect((await contentOf(run))["1 attn output"]["0:16"]).toEqual(Array(24).fill(16));
});

test("positions may be a list, and a stated count of real rows ends them", async () => {
  const path = join(scratch(), "mlp_layer0_call0.pt");
  await writePt(path, { out: rowsOf(range(0, 4), [2], (p) => p), positions: [8, 9, 10, 11], num_actual_tokens: 2 });
  expect((await contentOf(await openRun(path)))["0 mlp output"]).toEqual({ "0:8": [0, 0], "0:9": [1, 1] });
});

test("two files for one call are an error", async () => {
  const folder = await writeDump();
  copyFileSync(join(folder, "moe_layer0_call1.pt"), join(folder, "moe_layer0_call01.pt"));
  await expect(openRun(folder)).rejects.toThrow(/holds both moe_layer0_call01\.pt and moe_layer0_call1\.pt/);
});

test.each([
  [{ results: [] }, /no list of prompts/],
  [{ goldens: [{ generated_token_ids: ["a"] }] }, /generated_token_ids: expected a list of token ids/],
  [{ goldens: [{ generated_token_ids: [1], top50_logprobs_per_step: [] }] }, /1 generated tokens but logprobs for 0/],
  [
    { goldens: [{ generated_token_ids: [1], top50_logprobs_per_step: [{ the: -1 }] }] },
    /step 0 of prompt 0 .* not a dict/,
  ],
])("a wrong e2e file is refused: %j", async (value, cause) => {
  const path = join(scratch(), "e2e_goldens.pt");
  await writePt(path, value);
  await expect(openRun(path)).rejects.toThrow(cause);
});

test("positions far beyond any context are refused", async () => {
  const far = (entries) =>
    entries.map(([key, tensor]) => [
      key,
      key === "positions" ? ints(range(0, tensor.shape[0]).map((row) => 2 ** 31 - 100 + row)) : tensor,
    ]);
  const folder = await writeDump({ edit: far });
  await expect(compare({ golden: folder, candidate: folder })).rejects.toThrow("past position 20,000,000");
});

test("a list of integers keeps its upper bits", async () => {
  const withDigest = (digest) =>
    writeDump({ edit: (entries) => [...entries, ["digest", Array(entries[0][1].shape[0]).fill(digest)]] });
  const [golden, candidate] = [await withDigest(7), await withDigest(2 ** 32 + 7)];
  expect((await compare({ golden, candidate: golden })).verdict).toBe("pass");
  expect((await compare({ golden, candidate })).verdict).toBe("inconclusive");
});
