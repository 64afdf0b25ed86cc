import { beforeAll, describe, expect, test } from "vitest";
import { hasShared } from "../../support/folders.ts";
import { mlaTarget, sparseTarget } from "../../support/vllm.ts";
import { attentionOf, fault, firstLayers, goldenOf } from "./support.ts";

const sparse = { kind: "cuda-sparse", topk: 48 };
const placed = (part, words) => ({ status: "fail", inside: { fault: part }, message: expect.stringMatching(words) });

describe.skipIf(!hasShared)("vLLM with a stand-in for its CUDA sparse kernels", () => {
  let golden: Awaited<ReturnType<typeof goldenOf>>;
  beforeAll(async () => {
    golden = await goldenOf({ ...mlaTarget({ plant: [sparse] }), deep: firstLayers(6) });
  });

  test("each fault is placed", async () => {
    const names = ["scale-block", "page-off-by-one", "empty-slots", "indexer-keys"];
    const plant = [sparse, ...names.map((name, at) => fault("sparse", at + 1, { name }))];
    const result = await golden.replay(mlaTarget({ plant }));
    expect(attentionOf(result, 0)).toMatchObject({ status: "pass" });
    expect(attentionOf(result, 1)).toMatchObject(placed("cache", /scale block 2 \(values 256-383\), right but for a/));
    expect(attentionOf(result, 2)).toMatchObject(placed("kernel", /in all heads/));
    expect(attentionOf(result, 3)).toMatchObject(placed("kernel", /only in rows whose selection has empty slots/));
    expect(attentionOf(result, 4)).toMatchObject(placed("indexer", /its cached keys are/));
    expect(attentionOf(result, 5)).toMatchObject(placed("indexer", /look at that of layer 4/));
    expect(attentionOf(result, 7).message).toMatch(/look at that of layer 4/);
  });

  test("picks are held against the fp8 indexer's own scores, which may be summed in bfloat16", async () => {
    const plant = [sparse, fault("sparse", 0, { name: "bfloat16-scores" }), fault("sparse", 4, { name: "lost-pick" })];
    const result = await golden.replay(mlaTarget({ plant }));
    expect(attentionOf(result, 0)).toMatchObject({ status: "pass", inside: { indexer: { scores: { value: 0 } } } });
    expect(attentionOf(result, 4)).toMatchObject(placed("indexer", /its top-k leaves out keys/));
  });

  test("rows sharded over ranks by token are put together again", async () => {
    const plant = [{ ...sparse, shardFrom: 30 }];
    // The grouped prompts do not fit one step, so the second is prefilled beside the first one's decode.
    const engine = { tensor_parallel_size: 2, max_model_len: 208, max_num_batched_tokens: 208 };
    const result = await golden.replay(mlaTarget({ engine, plant }));
    expect(result.coverage.gaps).not.toContain("mixed batches");
    expect(result).toMatchObject({ verdict: "pass", notes: [] });
    expect(attentionOf(result, 4).inside.candidate.byHead).toEqual(Array(4).fill(expect.closeTo(0, 2)));
    expect(attentionOf(result, 4).choices.differing).toBeLessThan(0.01);
  });

  test("a cache that cannot be decoded is inconclusive, and the rest is captured", async () => {
    const result = await golden.replay(mlaTarget({ plant: [{ ...sparse, cacheName: "nvfp4_ds_mla" }] }));
    expect(result).toMatchObject({ verdict: "inconclusive", next: ["goldens compare --no-deep"] });
    expect(result.notes.join()).toMatch(/inside of layer 0 attn was not wholly recorded: .*nvfp4_ds_mla/);
  });
});

test.skipIf(!hasShared)("faults in transformers' sparse attention are placed", async () => {
  const golden = await goldenOf({ ...sparseTarget(), deep: firstLayers(5) });
  const plant = [
    fault("softmax-scale", 1, { by: 1.1 }),
    fault("swap-pages", 2),
    fault("stale-picks", 3, { module: "self_attn.indexer" }),
  ];
  const result = await golden.replay(sparseTarget({ plant, engine: { attn_implementation: "eager" } }));
  expect(result.findings.map(({ block }) => block.layer)).toEqual([1, 2, 3]);
  expect(attentionOf(result, 1)).toMatchObject(placed("kernel", /softmax scale is 0.1945, not 0.1768/));
  expect(attentionOf(result, 2)).toMatchObject(placed("cache", /positions 16-31, 48-63/));
  expect(attentionOf(result, 3)).toMatchObject(placed("indexer", /its top-k leaves out keys/));
});
