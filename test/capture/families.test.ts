import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { capture, compare } from "../../api/index.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import { openStoredRun } from "../../goldens/run-folder/open.ts";
import { readInts } from "../../goldens/tensor/values.ts";
import { scratch } from "../support/folders.ts";
import { cpuTarget, makeTinyModels } from "../support/vllm.ts";

const models = scratch();
const record = (family, options = {}) =>
  capture({
    ...cpuTarget({ model: join(models, family) }),
    suite: "smoke",
    steps: 2,
    out: join(scratch(), "run"),
    ...options,
  });

function configWith(text) {
  const path = join(scratch(), "goldens.yaml");
  writeFileSync(path, text);
  return path;
}

beforeAll(() => makeTinyModels(models, "qwen3:4", "qwen3_moe:2", "glm4_moe:2", "gpt2:2", "opt:2"));

test.each([
  ["gpt2", "mlp", "mlp"],
  ["qwen3_moe", "moe", "moe"],
  ["glm4_moe", "mlp", "moe"],
])("finds the blocks of %s by itself", async (family, first, second) => {
  const { manifest } = await record(family);
  expect(manifest.blocks.map(blockName)).toEqual([
    "layer 0 attn",
    `layer 0 ${first}`,
    "layer 1 attn",
    `layer 1 ${second}`,
    "the head",
  ]);
});

test("takes the names of other families' blocks from the config", async () => {
  const { manifest } = await record("opt", { config: configWith("blocks:\n  mlp: fc2\n") });
  expect(manifest.blocks.map(blockName)).toContain("layer 1 mlp");
});

test("refuses a name that no layer has", async () => {
  const config = configWith("blocks: {attn: nothing}\n");
  await expect(record("qwen3", { config, backend: "transformers" })).rejects.toThrow(/no layer has a module "nothing"/);
});

test("nothing passes against a golden whose feed-forward weights lie in no block", async () => {
  const { path } = await record("opt", { backend: "transformers" });
  expect(await compare({ golden: path, candidate: path })).toMatchObject({
    verdict: "inconclusive",
    summary: expect.stringContaining("no block holds fc1 in layers 0-1, fc2 in layers 0-1"),
  });
});

test("a block that is called past forward is judged, and one that cannot be tapped is missing evidence", async () => {
  const { path: golden } = await record("qwen3", { backend: "transformers" });
  const plant = [
    { kind: "forward-cuda", layer: 0, module: "", by: 1.05 },
    { kind: "fused-away", layer: 1, module: "mlp" },
    { kind: "unfinalized", layer: 2, module: "mlp" },
  ];
  const { path: candidate } = await capture({ ...cpuTarget({ plant }), replay: golden, out: join(scratch(), "run") });
  const { findings } = await compare({ golden, candidate });
  expect(findings.filter(({ verdict }) => verdict === "fail").map(({ place }) => place)).toEqual(["layer 0 mlp"]);
  for (const [layer, why] of [
    [1, "its layer does not call it"],
    [2, "it returns SimpleNamespace"],
  ])
    expect(await compare({ golden, candidate, layers: [layer] })).toMatchObject({
      verdict: "inconclusive",
      summary: expect.stringContaining(`mlp in layer ${layer} could not be tapped: ${why}`),
    });
});

test("runs users' prompts from text, chats and ids", async () => {
  const suite = join(scratch(), "prompts.jsonl");
  writeFileSync(suite, '"abc"\n{"name": "chat", "messages": [{"role": "user", "content": "hi"}]}\n[5]\n');
  const run = await openStoredRun((await record("qwen3", { suite })).path);
  expect(run.cases.map(({ name, promptLength }) => [name, promptLength])).toEqual([
    ["prompt-1", 3],
    ["chat", 8],
    ["prompt-3", 1],
  ]);
});

test("the full suite reaches both sides of each edge, every batch size, and crowded experts", async () => {
  const run = await openStoredRun((await record("qwen3_moe", { suite: "full", steps: 20 })).path);
  const { cases } = run.manifest;
  const lengths = cases.map(({ promptLength }) => promptLength);
  for (const edge of [16, 64, 128, 256]) expect(lengths).toEqual(expect.arrayContaining([edge - 1, edge, edge + 1]));
  expect(cases.find(({ name }) => name === "length-257").schedule.chunks).toEqual([256, 1]);
  expect(cases.find(({ name }) => name === "batch-17").schedule.batchRows).toEqual(
    expect.arrayContaining([1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17]),
  );
  const { choiceDigest } = (await run.readBlock({ layer: 1, site: "moe" })).rows;
  const crowded = choiceDigest.find((rows) => cases[rows.case].name === "crowded-65");
  expect(new Set((await readInts(crowded.tensor)).subarray(0, 65)).size).toBe(1);
});
