import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { capture, compare, renderComparison } from "../../api/index.ts";
import { openStoredRun } from "../../goldens/run-folder/open.ts";
import { hasShared, scratch } from "../support/folders.ts";
import { faultyPorts, healthyPorts } from "../support/sweep/catalog.ts";
import { blamed, isIdentical, sweepIn } from "../support/sweep/run.ts";
import { cpuTarget, mlaModel, mlaTarget, newestVllmEnv } from "../support/vllm.ts";

const { replay, goldenOf } = sweepIn(scratch());
const named = (ports, full) => ports.find(({ golden, name }) => `${golden}.${name}` === full);
const attentionBlocks = Array.from({ length: 16 }, (_, layer) => `layer ${layer} attn`);
const hasAvx512 = readFileSync("/proc/cpuinfo", "utf8").includes("avx512f");

describe.skipIf(!hasShared)("a sample of the sweep, on trained MLA models", () => {
  test.each(["mla.tp2", "mla.pp2", "mla.float16", "mla.newest", "mla-float32.bfloat16", "sparse.float32+chunk100"])(
    "healthy %s passes",
    async (name) => {
      expect(await replay(named(healthyPorts, name))).toMatchObject({ verdict: "pass", findings: [] });
    },
  );

  test.skipIf(!hasAvx512)("a golden from AVX-512 kernels passes on the AVX2 ones", async () => {
    const result = await replay(named(healthyPorts, "mla.avx2"));
    expect([result.verdict, isIdentical(result)]).toEqual(["pass", false]);
  });

  const faults = ["gain-2pct", "one-expert", "one-position", "float16-moe-gain", "router-bias", "three-at-once"];
  test.each([...faults.map((name) => `mla.${name}`), "sparse.swapped-pages", "sparse.stale-indices"])(
    "%s is located",
    async (name) => {
      const port = named(faultyPorts, name);
      const result = await replay(port);
      expect(blamed(result)).toEqual(port.blames);
      expect(result.findings[0].message).toMatch(port.says);
    },
  );

  test("a fault is located on the newest vLLM", async () => {
    const settings = { env: newestVllmEnv, plant: [{ kind: "gain", layer: 12, module: "mlp", by: 1.03 }] };
    expect(blamed(await replay({ golden: "mla", name: "newest-fault", settings }))).toEqual(["layer 12 moe"]);
  });

  test("a golden holds each MoE block's input, ids, weights and output", async () => {
    const { rows, facts } = await (await openStoredRun(await goldenOf("mla"))).readBlock({ layer: 12, site: "moe" });
    expect(Object.keys(rows)).toEqual(
      expect.arrayContaining(["bankInput", "expertIds", "expertWeights", "output", "arrival"]),
    );
    expect(facts).toMatchObject({ experts: 8, routing: expect.stringMatching(/kernel|recomputed/) });
  });

  test("the fast loop replays a few layers of one case", async () => {
    const golden = await goldenOf("mla");
    const target = mlaTarget({ plant: [{ kind: "gain", layer: 12, module: "mlp", by: 1.1 }] });
    const layers = [10, 11, 12, 13];
    const { path: candidate, manifest } = await capture({
      ...target,
      replay: golden,
      layers,
      cases: ["code"],
      out: join(scratch(), "run"),
    });
    expect([manifest.blocks.length, manifest.cases.length]).toEqual([8, 1]);
    expect(blamed(await compare({ golden, candidate, layers }))).toEqual(["layer 12 moe"]);
    expect((await compare({ golden, candidate, layers: [11] })).verdict).toBe("pass");
  });
});

describe.skipIf(!hasShared)("blocks that see slices and return partial sums", () => {
  const conventions = { kind: "cuda-conventions", rows: 100 };
  const port = (name, ...plant) => ({
    golden: "mla",
    name,
    settings: { engine: { tensor_parallel_size: 2 }, plant: [conventions, ...plant] },
  });

  test("pass against an ordinary golden", async () => {
    const result = await replay(port("sliced"));
    const { manifest } = await openStoredRun(result.candidate.location);
    expect(manifest.cases.flatMap(({ schedule }) => schedule.batchRows)).toEqual(
      expect.arrayContaining([1, 2, 127, 129, 577]),
    );
    expect(result).toMatchObject({ verdict: "pass", findings: [] });
  });

  test("show a fault on one rank", async () => {
    const result = await replay(
      port("sliced-fault", { kind: "gain", layer: 7, module: "self_attn", by: 1.1, rank: 1 }),
    );
    expect(blamed(result)).toEqual(["layer 7 attn"]);
  });
});

describe.skipIf(!hasShared)("vLLM's own CPU rotary kernel, which misreads MLA's query", () => {
  const withKernel = (options, engine = {}) =>
    capture({ ...cpuTarget({ model: mlaModel, engine }), out: join(scratch(), "run"), ...options });

  test("fails in every attention block and nothing else, even with a control that shares the fault", async () => {
    const golden = await goldenOf("mla");
    const { path: candidate } = await withKernel({ replay: golden });
    const { path: control } = await withKernel({ replay: golden }, { max_num_seqs: 1 });
    for (const controls of [[], [control]]) {
      const result = await compare({ golden, candidate, controls });
      expect(result.origin).toMatchObject({ layer: 0, site: "attn" });
      expect(blamed(result)).toEqual(attentionBlocks);
      expect(renderComparison(result)).toMatch(/every attention block .*, and nothing else/);
      expect(result.notes.filter((note) => /no extra room/.test(note))).toHaveLength(controls.length);
    }
  });

  test("makes a golden that its controls call unsound", async () => {
    const notices = [];
    const { path } = await withKernel({
      suite: "smoke",
      steps: 4,
      controls: 1,
      onNotice: (notice) => notices.push(notice),
    });
    expect(notices.at(-1)).toMatch(/unsound.*disagrees with itself: with all cases batched.* attn of layers 0-15/);
    expect((await compare({ golden: path, candidate: path })).verdict).toBe("inconclusive");
  });
});
