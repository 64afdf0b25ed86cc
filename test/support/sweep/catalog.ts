import { cpuTarget, mlaTarget, newestVllmEnv, runnerV2Env, sparseTarget } from "../vllm.ts";
import { times } from "../weights.ts";

const pretrained = (model) => (settings) => cpuTarget({ model, ...settings });

/** Each golden: how to make its target, and its own settings. */
export const goldens = {
  mla: { target: mlaTarget },
  "mla-smoke": { target: mlaTarget, suite: "smoke" },
  "mla-float32": { target: mlaTarget, settings: { backend: "transformers", engine: { dtype: "float32" } } },
  sparse: {
    target: sparseTarget,
    settings: { engine: { attn_implementation: "eager", experts_implementation: "eager" } },
  },
  "sparse-float32": { target: sparseTarget, suite: "smoke", settings: { engine: { dtype: "float32" } } },
  gpt2: { target: pretrained("openai-community/gpt2"), settings: { engine: { dtype: "bfloat16" } } },
  llama: { target: pretrained("HuggingFaceTB/SmolLM2-135M-Instruct") },
};

/** Harmless changes, which a healthy replay combines. */
export const changes = {
  threads: { env: { OMP_NUM_THREADS: "2" } },
  tp2: { engine: { tensor_parallel_size: 2 } },
  pp2: { engine: { pipeline_parallel_size: 2 }, env: runnerV2Env },
  v2: { env: runnerV2Env },
  newest: { env: newestVllmEnv },
  avx2: { env: { ATEN_CPU_CAPABILITY: "avx2", ONEDNN_MAX_CPU_ISA: "AVX2" }, plant: [] },
  unbatched: { engine: { max_num_seqs: 1 } },
  uncached: { engine: { enable_prefix_caching: false } },
  chunk33: { engine: { max_num_batched_tokens: 33 } },
  chunk100: { engine: { max_num_batched_tokens: 100 } },
  float32: { engine: { dtype: "float32" } },
  float16: { engine: { dtype: "float16" } },
  bfloat16: { engine: { dtype: "bfloat16" } },
  transformers: { backend: "transformers" },
  fp8: { plant: [{ kind: "fp8-kernels" }] },
  eager: { engine: { attn_implementation: "eager" } },
  sdpa: { engine: { attn_implementation: "sdpa" } },
};

export function combine(...all) {
  const merged = (field) => Object.assign({}, ...all.map((settings) => settings[field]));
  return { ...Object.assign({}, ...all), engine: merged("engine"), env: merged("env") };
}

export const healthy = (golden, list, known = changes) =>
  list.split(/\s+/).map((name) => ({ golden, name, settings: combine(...name.split("+").map((part) => known[part])) }));

export const healthyPorts = [
  ...healthy(
    "mla",
    "threads tp2 pp2 v2 newest newest+tp2 avx2 avx2+tp2 unbatched float32 float16 float16+tp2 float32+tp2",
  ),
  ...healthy("mla", "transformers+sdpa transformers+eager+chunk100 transformers+float32"),
  ...healthy("mla-smoke", "tp2 avx2 float32 float16 newest+float16 transformers+eager transformers+float16"),
  ...healthy("mla-float32", "bfloat16 float32 float16 bfloat16+tp2 transformers+bfloat16+eager transformers+chunk33"),
  ...healthy("sparse", "sdpa sdpa+chunk33 eager+chunk100 float32 float16 avx2 threads+sdpa float32+chunk100 fp8"),
  ...healthy("sparse-float32", "bfloat16+eager bfloat16+sdpa float16 chunk33 bfloat16+avx2+chunk100"),
  ...healthy(
    "gpt2",
    "chunk100 chunk33+unbatched uncached tp2 float32 float16 avx2 transformers+bfloat16 transformers+bfloat16+eager",
  ),
  ...healthy(
    "llama",
    "chunk100 chunk33+uncached threads+unbatched float32 float16 avx2 newest transformers transformers+eager",
  ),
];

const weight = (layer, name) => new RegExp(`layers\\.${layer}\\.${name}`);
export const rows = (kind, layer, module, by, where) => ({ plant: [{ kind, layer, module, by, where }] });
export const fault = (golden, name, blames, says, how) => ({ golden, name, blames: [blames].flat(), says, ...how });

/** `blames` is all that the report may call wrong by itself, and `says` what the first sentence must hold. */
export const faultyPorts = [
  // Scale or format.
  fault("mla", "gain-2pct", "layer 7 attn", /gain of (about )?1\.0[12]/, {
    weights: [[weight(7, "self_attn.o_proj"), times(1.02)]],
    settings: changes.tp2,
  }),
  fault("mla", "softmax-scale", "layer 4 attn", /row/, { weights: [[weight(4, "self_attn.q_b_proj"), times(1.1)]] }),
  fault("mla", "scale-exponents", "layer 9 attn", /every row/, { settings: rows("tile-exponents", 9, "self_attn") }),
  fault("mla", "lost-precision", "layer 5 moe", /lost precision/, { settings: rows("fp8", 5, "mlp") }),
  fault("mla", "permuted-columns", "layer 2 attn", /permuted/, { settings: rows("roll", 2, "self_attn", 32) }),
  fault("mla", "dropped-tile", "layer 13 moe", /columns 96-103/, {
    settings: rows("zero-columns", 13, "mlp", [96, 104]),
  }),
  fault("mla", "dead-head", "layer 12 attn", /every row/, {
    weights: [[weight(12, "self_attn.o_proj"), (value, _, column) => (column >> 5 === 1 ? 0 : value)]],
  }),
  fault("mla", "dense-gain", "layer 0 mlp", /gain of 0\.9[67]/, {
    weights: [[weight(0, "mlp.down_proj"), times(0.97)]],
    settings: changes.float32,
  }),
  fault("mla", "float16-moe-gain", "layer 8 moe", /gain of 1\.0(29|3)/, {
    settings: combine(changes.float16, rows("gain", 8, "mlp", 1.03)),
  }),
  // MoE.
  fault("mla", "routed-scale-3pct", "layer 12 moe", /gain/, {
    weights: [[weight(12, "mlp.experts.*down"), times(1.03)]],
    settings: changes.avx2,
  }),
  fault("mla", "routed-scale-twice", "layer 5 moe", /every row/, {
    weights: [[weight(5, "mlp.experts.*down"), times(2.5)]],
  }),
  fault("mla", "one-expert", "layer 12 moe", /expert 4\b/, {
    weights: [[weight(12, "mlp.experts.4.down"), times(1.25)]],
  }),
  fault("mla", "shared-expert-divided", "layer 6 moe", /every row/, {
    weights: [[weight(6, "mlp.shared_experts.down"), times(0.4)]],
  }),
  fault("mla", "gate-up-swapped", "layer 3 moe", /every row/, {
    weights: [
      [weight(3, "mlp.experts.*gate_proj"), ["gate_proj", "up_proj"]],
      [weight(3, "mlp.experts.*up_proj"), ["up_proj", "gate_proj"]],
    ],
  }),
  fault("mla", "router-bias", "layer 10 moe", /routing differs/, {
    weights: [[weight(10, "mlp.gate.e_score"), (value, expert) => value + (expert % 2) * 0.15]],
  }),
  fault("mla", "half-filled-tile", "layer 11 moe", /from position 64 on|positions 64/, {
    settings: rows("gain", 11, "mlp", 0.7, "(at >= 64) & (rows > 1)"),
  }),
  // Indices, pages, chunks and padding.
  fault("mla", "one-position", "layer 6 attn", /position 333/, {
    settings: rows("gain", 6, "self_attn", 0.7, "at == 333"),
  }),
  fault("mla", "one-position-moe", "layer 14 moe", /position 401/, {
    settings: rows("noise", 14, "mlp", 0.2, "at == 401"),
  }),
  fault("mla", "second-chunk", "layer 10 attn", /from position 128 on/, {
    settings: rows("gain", 10, "self_attn", 0.8, "at >= 128"),
  }),
  fault("mla", "page-boundary", "layer 6 attn", /every 16th/, {
    settings: rows("gain", 6, "self_attn", 0.5, "at % 16 == 15"),
  }),
  fault("mla", "decode-only", "layer 14 attn", /decode rows only/, {
    settings: rows("gain", 14, "self_attn", 0.85, "rows <= 3"),
  }),
  fault("mla", "nan-past-64-rows", "layer 8 attn", /NaN/, { settings: rows("nan", 8, "self_attn", 0, "rows > 64") }),
  fault("mla", "overwritten-page", "layer 3 attn", /decode rows/, { settings: rows("copy-page", 3, "self_attn") }),
  fault("mla", "race", "layer 9 moe", /not repeatable/, {
    settings: rows("noise", 9, "mlp", 0.3, "at.float().uniform_() < 0.1"),
  }),
  fault("sparse", "swapped-pages", "layer 5 attn", /row/, { settings: rows("swap-pages", 5, "self_attn") }),
  fault("sparse", "stale-indices", "layer 8 attn", /selection differs.* 96/, {
    settings: rows("stale-picks", 8, "self_attn.indexer"),
  }),
  fault("sparse", "indexer-rope", "layer 2 attn", /selection differs/, {
    weights: [[weight(2, "self_attn.indexer.wk"), (value, row) => (row < 16 && row % 2 ? -value : value)]],
  }),
  fault("sparse", "zoo-softmax-scale", "layer 7 attn", /every row/, {
    weights: [[weight(7, "self_attn.q_b_proj"), times(1.25)]],
  }),
  fault("sparse", "zoo-one-expert", "layer 12 moe", /expert 5\b/, {
    weights: [[weight(12, "mlp.experts.5.down"), times(1.25)]],
  }),
  fault("sparse", "zoo-routed-scale-amid-fp8", "layer 12 moe", /gain/, {
    weights: [[weight(12, "mlp.experts.*down"), times(1.03)]],
    settings: changes.fp8,
  }),
  fault("sparse", "zoo-nan-expert", "layer 9 moe", /NaN.*expert 3\b/, {
    weights: [[weight(9, "mlp.experts.3.down"), times(Number.NaN)]],
  }),
  fault("sparse", "chunk-merge", "layer 13 attn", /from position 256 on/, {
    settings: combine(changes.float32, rows("noise", 13, "self_attn", 0.118, "at >= 256")),
  }),
  fault("llama", "third-chunk", "layer 20 attn", /from position 512 on/, {
    settings: combine(changes.chunk100, rows("gain", 20, "self_attn", 1.05, "at >= 512")),
  }),
  fault("gpt2", "gpt2-mlp-gain", "layer 9 mlp", /gain of 1\.02/, {
    settings: combine(changes.tp2, rows("gain", 9, "mlp", 1.02)),
  }),
  // Ranks, and what lies between blocks.
  fault("mla", "one-rank-partial", "layer 5 attn", /every row/, {
    settings: { ...changes.tp2, plant: [{ kind: "gain", layer: 5, module: "self_attn.q_b_proj", by: 1.5, rank: 1 }] },
  }),
  fault("mla", "ranks-disagree", "layer 2 moe", /ranks/, {
    settings: { ...changes.tp2, plant: [{ kind: "gain", layer: 2, module: "mlp", by: 1.03, rank: 1 }] },
  }),
  fault("mla", "embedding", "the input of layer 0 attn", /column/, {
    weights: [[/embed_tokens/, (value, _, column) => (column < 8 ? 0 : value)]],
  }),
  fault("mla", "three-at-once", ["layer 4 moe", "the input of layer 11 attn", "the head"], /NaN.*expert 3\b/, {
    weights: [
      [weight(4, "mlp.experts.3.down"), times(Number.NaN)],
      [weight(11, "input_layernorm"), times(1.02)],
      [/lm_head/, times(1.05)],
    ],
  }),
];
