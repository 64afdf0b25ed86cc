import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { capture } from "../../api/index.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import { openStoredRun } from "../../goldens/stored/open.ts";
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

beforeAll(() => makeTinyModels(models, "qwen3:2", "qwen3_moe:2", "glm4_moe:2", "gpt2:2", "opt:2"));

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

test("refuses a model in which no block is found", async () => {
  const config = configWith("blocks: {attn: nothing, mlp: nothing}\n");
  await expect(record("qwen3", { config, backend: "transformers" })).rejects.toThrow(/found no attention or MLP block/);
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
