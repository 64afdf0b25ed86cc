import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { compare, exportBlocks } from "../../../api/index.ts";
import { readTensorFile } from "../../../goldens/formats/read.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { hasShared, scratch } from "../../support/folders.ts";
import { port } from "../../support/sweep/ports.ts";
import { reproduce } from "../../support/sweep/reproduce.ts";
import { sweepIn } from "../../support/sweep/run.ts";

const plant = (kind, layer, module, bug, more) => ({ kind, layer, module, bug, ...more });
const ports = [
  port("unseen-sparse", "batches", [
    plant("grouped-experts", 3, "mlp", "dispatch-overflows", { by: 64 }),
    plant("flash-attention", 9, "self_attn", "own-key-missed"),
  ]),
  port(
    "unseen-sparse",
    "fp8-chunks",
    [
      { kind: "fp8-kernels", group: 16, weights: false },
      plant("split-attention", 5, "self_attn", "mask-from-top-left"),
      plant("fused-experts", 8, "mlp", "other-alpha"),
    ],
    { engine: { max_num_batched_tokens: 100 } },
  ),
];

describe.skipIf(!hasShared)("the export that `next` suggests", () => {
  const folder = scratch();
  const { replay, goldenOf, modelOf } = sweepIn(folder);
  let judged = [];
  beforeAll(async () => {
    const compared = [];
    for (const port of ports) compared.push({ port, result: await replay(port) });
    judged = await reproduce(compared, scratch(), modelOf);
  });
  const inLayer = (layer) => judged.find(({ layers }) => layers[0] === layer);

  test.each([
    ["an expert's rows past 64", 3, /--site moe --out/],
    ["decode steps", 9, /--site attn --out/],
    ["the port's own chunks", 5, /--site attn --like \S+fp8-chunks --copies --out/],
    ["a small error amid 8-bit noise", 8, /--site moe --like \S+fp8-chunks --copies --out/],
  ])("fails a kernel with a fault in %s, and passes a sound one", (_, layer, command) => {
    expect(inLayer(layer)).toMatchObject({
      reproducer: expect.stringMatching(command),
      faulty: { verdict: "fail", origin: { layer } },
      sound: { verdict: "pass" },
    });
  });

  test("judges every row past the top-k, where the kernel saves its selection", () => {
    const positions = inLayer(9).sound.cases.reduce((sum, own) => sum + own.positions, 0);
    expect(inLayer(9).sound.blocks[0].output.rows).toBe(positions);
  });

  test("does not pass an answer that leaves its copies out", async () => {
    const [golden, candidate] = [inLayer(8).export, join(folder, "kept.pt")];
    await writeTensorFile(candidate, new Map([["output", readTensorFile(golden).tensors.get("output")]]));
    expect(await compare({ golden, candidate })).toMatchObject({
      verdict: "inconclusive",
      summary: expect.stringMatching(/no rows for the copies of layer 8 moe/),
    });
  });

  test("is refused where its options cannot be met", async () => {
    const options = { run: await goldenOf("unseen-sparse"), layers: [3], out: join(folder, "new") };
    await expect(exportBlocks({ ...options, copies: true })).rejects.toThrow("a folder cannot hold --copies");
    await expect(exportBlocks({ ...options, like: join(folder, "kept.pt") })).rejects.toThrow("is no capture");
  });
});
