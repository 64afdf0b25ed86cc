import { expect, test } from "vitest";
import { gatherBlocks } from "../../../capture/engine/load.ts";
import { precisionOf, weightScheme } from "../../../capture/engine/precision.ts";
import { chunkOf, engineArguments, inheritFrom } from "../../../capture/engine/settings.ts";
import { unseenParts } from "../../../capture/engine/unseen.ts";
import { loadConfig } from "../../../harness/config/load.ts";
import { resolveTarget } from "../../../harness/config/resolve-target.ts";
import { ranges } from "../../../harness/format.ts";
import { packageFile } from "../../../harness/package.ts";

/** GLM-5.2's attention blocks as the workers of these pipeline stages describe them. */
function glmStages(partition, handsOnSelection = false) {
  const blocks = Array.from({ length: 78 }, (_, layer) => ({
    layer,
    site: "attn",
    indexer: layer < 3 || layer % 4 === 2,
  }));
  return partition
    .split(",")
    .map((size, stage) => ({ stage, handsOnSelection, provenance: {}, blocks: blocks.splice(0, Number(size)) }));
}

const suspects = (workers) => ranges(gatherBlocks(workers).flatMap(({ layer, suspect }) => (suspect ? [layer] : [])));
const example = await loadConfig({ config: packageFile("examples/glm-5.2/goldens.yaml") });

test("the reference partition leaves the first layers of three stages suspect", () => {
  const { env } = resolveTarget(example, { target: "sm100" });
  expect(suspects(glmStages(env.VLLM_PP_LAYER_PARTITION))).toBe("21, 40-41, 59-61");
});

test("nothing is suspect where stages start on indexers, or vLLM hands the selection on", () => {
  expect(suspects(glmStages("18,20,20,20"))).toBe("");
  expect(suspects(glmStages("21,19,19,19", true))).toBe("");
});

test("a layer with no indexer points to the one that it reuses", () => {
  expect(
    gatherBlocks(glmStages("78"))
      .slice(10, 15)
      .map(({ indexerLayer }) => indexerLayer),
  ).toEqual([10, 10, 10, 10, 14]);
});

test("the reference job reaches vLLM as written", () => {
  expect(engineArguments(resolveTarget(example, { target: "sm100" }), { longest: 8032, chunk: 2048 }, "eager")).toEqual(
    {
      pipeline_parallel_size: 4,
      kv_cache_dtype: "fp8_ds_mla",
      gpu_memory_utilization: 0.509,
      max_model_len: 32768,
      max_num_seqs: 1,
      max_num_batched_tokens: 2048,
      enforce_eager: true,
      max_logprobs: 50,
    },
  );
  expect(() => resolveTarget(example, { target: "sm90" })).toThrow(/it has sm100, sm120/);
});

test("a golden's chunk size is the stored one, or else the one that its schedules show", () => {
  const ran = (chunks, group) => ({ promptLength: 4161, steps: 32, group, schedule: { chunks } });
  expect(chunkOf({ chunk: 2048, cases: [ran([1024, 1024, 65])] })).toBe(2048);
  expect(chunkOf({ cases: [ran([45]), ran([7, 200], "mixed"), ran([512, 512, 65])] })).toBe(512);
  expect(chunkOf({ cases: [ran([4161])] })).toBe(4161);
});

test("a router is missed in any MoE block, and a selection only where all layers were looked at", () => {
  const shape = { layers: 78, indexTopk: 2048 };
  const found = [...gatherBlocks(glmStages("78")), { layer: 3, site: "moe", experts: 256 }];
  const renamed = found.map(({ layer, site }) => ({ layer, site }));
  expect(unseenParts(shape, found)).toBeUndefined();
  expect(unseenParts(shape, renamed)).toEqual(["selection", "routing"]);
  expect(unseenParts(shape, renamed.slice(0, 2))).toBeUndefined();
  expect(unseenParts({ ...shape, layers: 3 }, found.slice(0, 3))).toBeUndefined();
});

test("the inside of MLA is missed where a capture set out to record it and could not", () => {
  const [shape, block] = [
    { layers: 1, mla: {} },
    { layer: 0, site: "attn" },
  ];
  expect(unseenParts(shape, [{ ...block, deep: true }])).toEqual(["inside"]);
  expect(unseenParts(shape, [{ ...block, deep: true, inside: {} }])).toBeUndefined();
  expect(unseenParts(shape, [block])).toBeUndefined();
});

test("a replay inherits numerics, but no topology, memory or leave to run code", () => {
  const engine = {
    dtype: "float16",
    kv_cache_dtype: "fp8",
    hf_overrides: { a: 1 },
    tensor_parallel_size: 8,
    gpu_memory_utilization: 0.5,
    trust_remote_code: true,
  };
  const golden = { model: "m", engine, provenance: { backend: "vllm" } };
  expect(inheritFrom(golden, { backend: "vllm", engine: { hf_overrides: { b: 2 } } })).toMatchObject({ model: "m" });
  expect(inheritFrom(golden, { backend: "vllm", engine: { hf_overrides: { b: 2 } } }).engine).toEqual({
    dtype: "float16",
    kv_cache_dtype: "fp8",
    hf_overrides: { a: 1, b: 2 },
  });
});

test.each([
  [
    { "engine.dtype": "bfloat16", "engine.quantization": "fp8", "chosen.kvCache": "fp8_ds_mla" },
    ["bfloat16", "8-bit", "8-bit"],
  ],
  [
    { "engine.dtype": "bfloat16", "engine.quantization": "modelopt_fp4", "chosen.kvCache": "nvfp4_ds_mla" },
    ["bfloat16", "4-bit", "4-bit"],
  ],
  [{ "engine.dtype": "float32", "chosen.kvCache": "auto" }, ["float32", "float32", "float32"]],
])("formats come from provenance: %o", (provenance, formats) => {
  const { activations, weights, kvCache } = precisionOf(provenance);
  expect([activations, weights, kvCache]).toEqual(formats);
});

test("a weight scheme changes with how weights are rounded, and not with fp8 activations or what is ignored", () => {
  const scheme = (weights, activations, ignore = []) =>
    weightScheme({ ignore, config_groups: { group_0: { weights, input_activations: activations } } });
  const fp8 = { num_bits: 8, type: "float", strategy: "channel", group_size: null };
  expect(scheme(fp8, { ...fp8, strategy: "token" })).toBe("num_bits=8 strategy=channel type=float");
  const others = [
    scheme({ ...fp8, strategy: "tensor" }),
    scheme({ ...fp8, type: "int" }),
    scheme(fp8, { type: "int" }),
  ];
  expect(new Set([scheme(fp8, fp8), scheme(fp8, null, ["lm_head"]), ...others]).size).toBe(4);
  const stored = { "engine.quantization": "compressed-tensors", "model.quantization": scheme({ ...fp8, num_bits: 4 }) };
  expect(precisionOf(stored).weights).toBe("4-bit");
});
