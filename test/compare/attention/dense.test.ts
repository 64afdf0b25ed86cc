import { beforeAll, describe, expect, test } from "vitest";
import { inspect } from "../../../api/inspect.ts";
import { openStoredRun } from "../../../goldens/run-folder/open.ts";
import { detailLines } from "../../../report/terminal/detail.ts";
import { renderInspection } from "../../../report/terminal/inspect.ts";
import { hasShared } from "../../support/folders.ts";
import { cpuTarget, mlaTarget, newestVllmEnv } from "../../support/vllm.ts";
import { attentionOf, fault, firstLayers, goldenOf } from "./support.ts";

describe.skipIf(!hasShared)("dense MLA on vLLM", () => {
  let golden: Awaited<ReturnType<typeof goldenOf>>;
  beforeAll(async () => {
    golden = await goldenOf({ ...mlaTarget(), deep: firstLayers(9) });
  });

  test("a layer named as deep keeps every row, inside and out", async () => {
    const { rows } = await (await openStoredRun(golden.path)).readBlock({ layer: 3, site: "attn" });
    const held = (role) => rows[role].reduce((sum, { positions }) => sum + positions.length, 0);
    expect([held("output"), held("kvInput"), held("query"), held("mhaQuery")]).toEqual([455, 455, 25, 430]);
    expect(rows.kvPages[0].tensor.shape).toEqual([2, 16, 576]);
  });

  test("each fault is placed", async () => {
    const cases = [
      [fault("head-gain", 0, { head: 2, by: 1.03 }), "kernel", /repeats.* 3% .* head 2, only in decode rows/],
      [fault("head-gain", 1, { head: 1, by: 1.5, prefill: true }), "kernel", /head 1, only in prefill rows/],
      [fault("late-page", 2), "cache", /position 0 holds the row of position 16, 1 page later/],
      [fault("rope-pairing", 3), "projections", /query of all heads .* rope part.* wrong pairing/],
      [fault("rope-pairing", 4, { keysOnly: true }), "cache", /cache write.* rope part.* wrong pairing/],
      [fault("gain", 5, { module: "self_attn.o_proj", by: 1.1 }), "projections", /after the kernel/],
      [fault("weight", 6, { module: "self_attn.kv_a_layernorm", by: 1.1 }), "projections", /before they are cached/],
      [fault("weight", 7, { module: "self_attn.q_a_layernorm", by: 1.2 }), "projections", /query of all heads is 20%/],
    ];
    const result = await golden.replay(mlaTarget({ plant: cases.map(([planted]) => planted) }));
    for (const [{ layer }, part, words] of cases)
      expect(attentionOf(result, layer)).toMatchObject({
        status: "fail",
        inside: { fault: part },
        message: expect.stringMatching(words),
      });
    expect(result.findings).toHaveLength(cases.length);
    expect(attentionOf(result, 0).inside.candidate.wrongHeads).toEqual([2]);
    expect(detailLines(result).join("\n")).toMatch(/layer 0 attn kernel .*wrong in head 2/);
    expect((await golden.again({ layers: [0], tolerances: { error: 0.05 } })).verdict).toBe("pass");
  });

  test.each([
    ["two ranks on the newest release", { engine: { tensor_parallel_size: 2 }, env: newestVllmEnv }],
    ["float32", { engine: { dtype: "float32" } }],
  ])("a healthy replay passes: %s", async (_, port) => {
    const result = await golden.replay(mlaTarget(port));
    expect(result).toMatchObject({ verdict: "pass", notes: [] });
    expect(attentionOf(result, 8).inside.candidate.byHead).toEqual(Array(4).fill(expect.closeTo(0, 2)));
  });

  test("transformers' order of rope values is no fault", async () => {
    const plant = [fault("gain", 5, { module: "self_attn.o_proj", by: 1.1 })];
    const result = await golden.replay(cpuTarget({ backend: "transformers", plant }));
    expect(result.findings).toHaveLength(1);
    expect(attentionOf(result, 5).message).toMatch(/after the kernel/);
  });
});

test.skipIf(!hasShared)("a port that is nearer to the truth than its golden is told so, in every layer", async () => {
  const plant = firstLayers(16).map((layer) => fault("head-gain", layer, { head: 1, by: 1.5, prefill: true }));
  const golden = await goldenOf(mlaTarget({ plant }));
  expect(golden.manifest.blocks.filter(({ inside }) => inside).map(({ layer }) => layer)).toEqual([0]);
  expect(golden.notices.join()).toMatch(/the golden's kernel is 50% from float64 .* head 1/);
  expect(renderInspection(await inspect({ run: golden.path }))).toMatch(
    /^wrong +in layer 0 attn, the golden's kernel is 50%/m,
  );
  const result = await golden.replay(mlaTarget());
  expect(result).toMatchObject({ verdict: "inconclusive", origin: null });
  expect(result.summary).toMatch(/the golden is wrong in layer 0 attn/);
  expect(attentionOf(result, 0).inside).toMatchObject({ nearer: "candidate", fault: null });
  expect((await golden.again({ layers: [12] })).verdict).toBe("inconclusive");
  expect((await golden.again({ exact: true })).verdict).toBe("fail");
});
