// Ports for one NVIDIA GPU of Hopper's generation. `python` on the PATH must have vLLM's CUDA build.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { packageFile } from "../../../harness/package.ts";
import { mlaModel, planted, sparseModel } from "../vllm.ts";
import { combine, changes as cpuChanges, fault, healthy, rows } from "./catalog.ts";

const target = (own) => (settings) =>
  planted(combine({ python: "python", env: { VLLM_NO_USAGE_STATS: "1", VLLM_HOST_IP: "127.0.0.1" } }, own, settings));
const transformers = (own) => target(combine({ backend: "transformers", engine: { device_map: "cuda" } }, own));
// Several engines share the GPU.
const vllm = (own) =>
  target(combine({ engine: { gpu_memory_utilization: 0.05, kv_cache_memory_bytes: 2 ** 29 } }, own));

const [bfloat16, fp8] = [{ random: "glm_moe_dsa" }, { random: "glm-fp8" }];
const fp8Cache = { engine: { kv_cache_dtype: "fp8_ds_mla" } };

/** Seven layers of GLM-5.2's shape with random weights, in bfloat16 and in fp8. */
export async function makeGlm(folder) {
  const [plain, rounded] = [bfloat16, fp8].map(({ random }) => join(folder, random));
  if (existsSync(rounded)) return;
  await execa("python", [packageFile("test/support/tiny_models.py"), folder, "glm_moe_dsa:7"]);
  await execa("python", [packageFile("test/support/quantize_blocks.py"), plain, rounded]);
}

export const gpuGoldens = {
  "cuda-sparse": { target: transformers({ model: sparseModel }) },
  "cuda-mla": { target: transformers({ model: mlaModel }) },
  "cuda-wide": { target: transformers(bfloat16) },
  glm: { target: vllm(bfloat16) },
  "glm-8bit": { target: vllm(combine(fp8, fp8Cache)) },
  // DeepGEMM rounds its weights anew. Without it, ports on other kernels have the golden's weights.
  "glm-cutlass": {
    target: vllm(combine(fp8, fp8Cache, { env: { VLLM_DISABLED_KERNELS: "DeepGemmFp8BlockLinearKernel" } })),
  },
  "glm-reference": { target: vllm(fp8), settings: { reference: true } },
};

const changes = {
  ...cpuChanges,
  same: {},
  cuda: { backend: "transformers", engine: { device_map: "cuda" } },
  cpu: { engine: { device_map: "cpu" } },
  chunk700: { engine: { max_num_batched_tokens: 700 } },
  production: { production: true },
  layer5: { layers: [5] },
  "fp8-weights": fp8,
  "fp8-cache": fp8Cache,
  "plain-cache": { engine: { kv_cache_dtype: "auto" } },
  flashmla: { engine: { attention_backend: "FLASHMLA_SPARSE" } },
  mqa: { engine: { attention_config: { sparse_mla_force_mqa: true } } },
  cutlass: { engine: { linear_backend: "cutlass" } },
  triton: { engine: { linear_backend: "triton", moe_backend: "triton" } },
  "deep-gemm": { engine: { linear_backend: "deep_gemm", moe_backend: "deep_gemm" } },
  "plain-scales": { env: { VLLM_USE_DEEP_GEMM_E8M0: "0" } },
};
const and = (names, ...more) => combine(...names.split("+").map((name) => changes[name]), ...more);
const amidFp8 = ({ plant }) => ({ plant: [...changes.fp8.plant, ...plant] });
const plant = (kind, layer, module, rest) => ({ plant: [{ kind, layer, module, ...rest }] });
const overriding = (overrides) => ({ engine: { hf_overrides: overrides } });

/** A fault of all these layers. `origin` is the first. */
function shared(golden, name, layers, site, settings) {
  const blames = layers.map((layer) => `layer ${layer} ${site}`);
  return { golden, name, origin: blames[0], blames, settings };
}
const [all, withExperts] = [
  [0, 1, 2, 3, 4, 5, 6],
  [3, 4, 5, 6],
];
const glmFault = (name, blames, settings) => fault("glm-8bit", name, blames, undefined, { settings });

const ports = [
  ...healthy("cuda-sparse", "eager chunk33 float16 float32 cpu fp8", changes),
  ...healthy("cuda-mla", "eager chunk33 float16 float32 cpu fp8", changes),
  ...healthy("cuda-wide", "eager chunk700 float16 float32 fp8", changes),
  ...healthy("glm", "chunk700 flashmla+mqa fp8-cache fp8-weights+fp8-cache production", changes),
  ...healthy(
    "glm-8bit",
    "same chunk700 cutlass+unbatched triton+mqa deep-gemm plain-scales plain-cache production layer5",
    changes,
  ),
  ...healthy("glm-reference", "same fp8-cache+triton", changes),

  fault("cuda-sparse", "stale-indices", "layer 8 attn", /selection differs/, {
    settings: rows("stale-picks", 8, "self_attn.indexer"),
  }),
  fault("cuda-mla", "gain-amid-fp8", "layer 12 moe", /gain of (about )?1\.0[23]/, {
    settings: amidFp8(rows("gain", 12, "mlp", 1.03)),
  }),
  fault("cuda-wide", "gain-2pct", "layer 4 moe", /gain of 1\.02/, {
    settings: and("chunk700", rows("gain", 4, "mlp", 1.02)),
  }),
  fault("cuda-wide", "gain-amid-fp8", "layer 5 attn", /gain/, {
    settings: amidFp8(rows("gain", 5, "self_attn", 1.03)),
  }),
  fault("cuda-wide", "chunk-merge", "layer 3 attn", /from position 2048 on/, {
    settings: and("eager", rows("noise", 3, "self_attn", 0.118, "at >= 2048")),
  }),
  fault("cuda-wide", "one-position", "layer 5 moe", /position 3001/, {
    settings: and("chunk700", rows("gain", 5, "mlp", 0.7, "at == 3001")),
  }),

  glmFault("gain-3pct", "layer 4 moe", and("triton", rows("gain", 4, "mlp", 1.03))),
  glmFault(
    "expert-scale",
    "layer 5 moe",
    and("triton", plant("attribute", 5, "mlp.experts.routed_experts", { of: "w2_weight_scale_inv", at: 40, by: 2 })),
  ),
  glmFault("dropped-picks", "layer 1 attn", and("cutlass", plant("drop-picks", 1, "self_attn", { by: 128 }))),
  glmFault("dropped-rope", "layer 4 attn", and("chunk700", plant("drop-rope", 4, "self_attn", { by: 32 }))),
  glmFault("graph-gain", "layer 5 moe", and("production", plant("graph-gain", 5, "mlp", { by: 1.04 }))),
  shared("glm-8bit", "first-scale", all, "attn", and("triton", plant("first-scale", "all", "self_attn"))),
  shared(
    "glm-8bit",
    "softmax-scale",
    all,
    "attn",
    and("cutlass", plant("attribute", "all", "self_attn", { of: "impl.softmax_scale", by: 1.1 })),
  ),
  shared("glm-8bit", "indexer-rope", all, "attn", and("triton", overriding({ indexer_rope_interleave: false }))),
  shared("glm-8bit", "routed-scale", withExperts, "moe", and("triton", overriding({ routed_scaling_factor: 2.4 }))),
  shared("glm-8bit", "blurred-experts", withExperts, "moe", and("cutlass", rows("blur", withExperts, "mlp", 0.025))),
];

const onCutlass = /^(triton|gain-3pct|expert-scale|dropped-picks|softmax-scale|routed-scale|blurred-experts)/;
export const gpuPorts = ports.flatMap((port) =>
  port.golden === "glm-8bit" && onCutlass.test(port.name) ? [port, { ...port, golden: "glm-cutlass" }] : port,
);
