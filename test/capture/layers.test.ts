// References, and replays that load only some layers. One golden serves both, as it would on a model's first day.
import { existsSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { capture, check, compare, seal } from "../../api/index.ts";
import { openStoredRun } from "../../goldens/run-folder/open.ts";
import { packageFile } from "../../harness/package.ts";
import { python } from "../../scripts/environment.mjs";
import { keepLayers } from "../support/checkpoints.ts";
import { hasShared, scratch, shared } from "../support/folders.ts";
import { blamed } from "../support/sweep/run.ts";
import { cpuTarget, makeTinyModels, mlaModel, mlaTarget, newestVllmEnv, sparseTarget } from "../support/vllm.ts";
import { editWeights, times } from "../support/weights.ts";

const fresh = () => join(scratch(), "new");
const suite = join(scratch(), "suite.jsonl");
writeFileSync(suite, JSON.stringify("The harbour lay still under the first light, and the boats waited. ".repeat(2)));

const reference = async (target) => (await capture({ ...target, reference: true, suite, steps: 4, out: fresh() })).path;
const replay = (golden, target, options = {}) => check({ ...target, golden, out: fresh(), ...options });
const arrivals = ({ blocks }) => blocks.map(({ arrival }) => arrival?.status);

describe.skipIf(!hasShared)("a trained MLA model, against its reference", () => {
  const layers = [11, 12];
  let [golden, model] = ["", ""];
  beforeAll(async () => {
    golden = await reference(mlaTarget({ engine: { tensor_parallel_size: 8, kv_cache_dtype: "fp8", dtype: "half" } }));
    model = await keepLayers(mlaModel, fresh(), layers);
  });

  test("two layers pass on two ranks with no other weights, and the user's worker extension is kept", async () => {
    const [folder, out] = [scratch(), fresh()];
    writeFileSync(join(folder, "own.py"), "class Own:\n    def own_method(self): pass\n");
    const engine = { tensor_parallel_size: 2, worker_extension_cls: "own.Own" };
    const result = await replay(golden, mlaTarget({ model, engine, env: { PYTHONPATH: folder } }), { layers, out });
    expect([result.verdict, arrivals(result)]).toEqual(["pass", Array(4).fill("pass")]);
    expect(readFileSync(`${out}.log`, "utf8").match(/Injected <class 'own.Own'>.*own_method/g)).toHaveLength(2);
  });

  test("faults of 3% in them and between them are located, on the newest vLLM", async () => {
    const plant = [
      { kind: "weight", layer: 11, module: "input_layernorm", by: 1.03 },
      { kind: "gain", layer: 12, module: "mlp", by: 1.03 },
    ];
    const result = await replay(golden, mlaTarget({ model, env: newestVllmEnv, plant }), { layers });
    expect(blamed(result)).toEqual(["the input of layer 11 attn", "layer 12 moe"]);
  });

  test("vLLM's CPU rotary kernel fails in attention, and its tokens are judged", async () => {
    const result = await replay(golden, cpuTarget({ model: mlaModel }));
    const blocks = result.findings.flatMap(({ block, verdict }) => (verdict === "fail" && block ? block.site : []));
    expect([blocks, result.tokens.stepsCompared]).toEqual([Array(16).fill("attn"), 4]);
  });

  test("a layer that is not on the disk is named", async () => {
    const target = mlaTarget({ model, backend: "transformers" });
    await expect(replay(golden, target, { layers: [3] })).rejects.toThrow(/lacks model.layers.3.*in 3.safetensors/);
  });
});

test.skipIf(!hasShared)("a layer that uses another's indexer needs those two, also in a sealed job", async () => {
  const indexer_types = Array.from({ length: 16 }, (_, layer) => (layer % 4 === 2 || layer < 2 ? "full" : "shared"));
  const whole = sparseTarget({ engine: { hf_overrides: { indexer_types } } });
  const golden = await reference(whole);
  const model = await keepLayers(whole.model, fresh(), [10, 12]);
  const target = sparseTarget({ model, engine: { dtype: "float32", max_num_batched_tokens: 50 } });
  const { path, command } = await seal({ ...target, golden, layers: [12], out: fresh() });
  await execa(command[0], command.slice(1));
  const result = await compare({ golden, candidate: join(path, "output"), layers: [12] });
  expect([result.verdict, arrivals(result)]).toEqual(["pass", ["pass", "pass"]]);
  expect(result.coverage.gaps.join()).not.toMatch(/indexer's ranking/);
});

describe.skipIf(!hasShared)("other families", () => {
  const models = scratch();
  beforeAll(() => execa(python, [shared("zoo/make_families.py"), models, "gemma3", "qwen3-next"]));

  test("a hybrid's layers pass against its reference, but for a recurrent block that is 3% off", async () => {
    const golden = await reference(cpuTarget({ model: join(models, "qwen3-next") }));
    const model = await keepLayers(join(models, "qwen3-next"), fresh(), [2, 3]);
    const plant = [{ kind: "gain", layer: 3, module: "linear_attn", by: 1.03 }];
    const { blocks } = await replay(golden, cpuTarget({ model, plant }), { layers: [2, 3] });
    expect(blocks.map(({ status }) => status)).toEqual(["pass", "pass", "fail", "pass"]);
  });

  test("a stream that is no plain sum takes the earlier layers, or gives no pass", async () => {
    const on = (model) => cpuTarget({ model, backend: "transformers" });
    const golden = await reference(on(join(models, "gemma3")));
    const withEarlier = await keepLayers(join(models, "gemma3"), fresh(), [0, 1, 2]);
    expect((await replay(golden, on(withEarlier), { layers: [2] })).verdict).toBe("pass");
    const out = fresh();
    const alone = await replay(golden, on(await keepLayers(join(models, "gemma3"), fresh(), [2])), {
      layers: [2],
      out,
    });
    expect([alone.verdict, alone.blocks.map(({ output }) => output.status)]).toEqual([
      "inconclusive",
      ["pass", "pass"],
    ]);
    expect(alone.notes.join()).toMatch(/what arrives at layer 2 is not judged/);
    const ofStream = async (run) => {
      const { rows, watched } = await (await openStoredRun(run)).readBlock({ layer: 2, site: "mlp" });
      return Object.keys({ ...rows, ...watched }).filter((role) => /arrival|between/.test(role));
    };
    expect(await ofStream(golden)).toContainEqual(expect.stringMatching(/^watched\/between\//));
    expect(await ofStream(out)).toEqual([]);
  });
});

describe("a small Llama", () => {
  const models = scratch();
  const plain = join(models, "llama");
  beforeAll(() => makeTinyModels(models, "llama:5"));

  test("in fp8 passes against its reference, in layers that lie apart, but for a fault of 3%", async () => {
    const model = fresh();
    await execa(python, [packageFile("test/support/quantize.py"), plain, model, "fp8"]);
    const golden = await reference(cpuTarget({ model }));
    const plant = [{ kind: "gain", layer: 3, module: "mlp", by: 1.03 }];
    const target = cpuTarget({ model: await keepLayers(model, fresh(), [1, 3]), env: newestVllmEnv, plant });
    const result = await replay(golden, target, { layers: [1, 3] });
    expect([blamed(result), arrivals(result), result.requantized]).toEqual([
      ["layer 3 mlp"],
      Array(4).fill("pass"),
      undefined,
    ]);
    expect(result.candidate.provenance["chosen.model"]).toMatch(/Transformers/);
  });

  test("is swept in windows, which go on after a stop unless the port has changed", async () => {
    const golden = await reference(cpuTarget({ model: plain }));
    const model = await editWeights(plain, fresh(), [[/layers.1.mlp.down/, times(1.03)]]);
    const [out, notices] = [fresh(), []];
    const sweep = (stopAt?: RegExp) => {
      const stop = new AbortController();
      const onProgress = (status) => stopAt?.test(status) && stop.abort();
      const job = { signal: stop.signal, onProgress, onNotice: (notice) => notices.push(notice) };
      return replay(golden, cpuTarget({ model, backend: "transformers" }), { window: 3, out, ...job });
    };
    await expect(sweep(/^3 of 5/)).rejects.toThrow();
    utimesSync(join(model, "model.safetensors"), 1, 1);
    await expect(sweep(/^3 of 5/)).rejects.toThrow();
    const result = await sweep();
    expect(notices).toEqual([expect.stringMatching(/starts anew/), expect.stringMatching(/^layers 0-2 are done/)]);
    expect(result.blocks.map(({ status }) => status)).toEqual(Array(11).fill("pass").with(3, "fail"));
    expect(result.account).not.toContainEqual(expect.objectContaining({ state: "unchecked" }));
    expect((await compare({ golden, candidate: out })).account).toContainEqual(
      expect.objectContaining({ state: "unchecked", next: "goldens compare --blocks-only" }),
    );
    expect(existsSync(`${out}.windows`)).toBe(false);
  });
});
