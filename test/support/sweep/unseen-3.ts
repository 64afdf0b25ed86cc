// A third set written without sight of the judge, to be scored once. It replays the transformers goldens of unseen.ts.
import { fault, port } from "./ports.ts";
import { unseenGoldens } from "./unseen.ts";

const [mla8, sparse8, sparse] = Object.keys(unseenGoldens);

/** The ports' fp8 schemes. None is a golden's. */
const fp8 = (scheme) => ({ kind: "fp8-kernels", ...scheme });
const byRow = fp8({ cache: true });
const by16 = fp8({ group: 16, cache: true });
const by32 = fp8({ group: 32, cache: true });
const by64 = fp8({ group: 64, cache: true });
const by8 = fp8({ group: 8, cache: true });
const wideCache = fp8({ group: 32 });

const inside = (module) => (kind, layer, options) => ({ kind, layer, module, ...options });
const [attn, moe, indexer] = ["self_attn", "mlp", "self_attn.indexer"].map(inside);

const kernel = (place, kind) => (layer, bug, options) => place(kind, layer, { bug, ...options });
const ring = kernel(attn, "ring-attention");
const latent = kernel(attn, "paged-latent");
const rope = kernel(attn, "inline-rope");
const picks = kernel(indexer, "radix-indexer");
const experts = kernel(moe, "slotted-experts");
const router = kernel(moe, "folded-router");
const shared = kernel(moe, "sharded-shared");
const product = (module, ...rest) => kernel(inside(module), "staged-product")(...rest);
const norm = (module, ...rest) => kernel(inside(module), "warp-norm")(...rest);
const sound = (plant, options) => plant("all", undefined, options);
const norms = ["input_layernorm", "post_attention_layernorm"].map((module) => norm(module, "all"));
const products = ["self_attn.q_b_proj", "self_attn.o_proj"].map((module) => product(module, "all"));

const chunks = (rows) => ({ engine: { max_num_batched_tokens: rows } });

export const healthyPorts = [
  port(mla8, "ring-of-four", [by32, sound(ring, { ranks: 4 })]),
  port(mla8, "int8-scores", [by64, sound(ring, { int8: true })], chunks(83)),
  port(mla8, "int8-latent", [wideCache, sound(latent, { int8: true })]),
  port(mla8, "fp8-rope-cache", [wideCache, sound(latent, { tile: 64, fp8Rope: true }), sound(rope)]),
  port(mla8, "fp8-combine", [by16, sound(experts, { tile: 32, fp8Combine: true })]),
  port(mla8, "row-parallel-products", [byRow, ...products, sound(shared)]),
  port(mla8, "warp-norms-in-short-chunks", [by8, ...norms, sound(router)], chunks(33)),
  port(mla8, "ring-and-slots", [by64, sound(ring, { ranks: 3 }), sound(experts, { tile: 16 }), sound(shared)]),
  port(sparse8, "stable-fp8-top-k", [by16, sound(picks, { fp8: true })]),
  port(sparse8, "sparse-ring", [byRow, sound(ring), sound(picks)], chunks(95)),
  port(sparse8, "latent-tiles-of-24", [wideCache, sound(latent, { tile: 24, fp8Rope: true })]),
  port(sparse8, "slots-and-shards", [by8, sound(experts, { tile: 8 }), sound(router), sound(shared)]),
  port(sparse8, "float16-around-fp8", [by16, sound(rope), ...norms], { engine: { dtype: "float16" } }),
  port(sparse8, "all-sharded", [
    by16,
    ...products,
    sound(ring, { int8: true }),
    sound(experts),
    sound(shared),
    ...norms,
  ]),
  port(sparse, "ring-of-eight", [sound(ring, { ranks: 8 })], chunks(113)),
  port(sparse, "stable-top-k", [sound(picks), sound(rope)]),
  port(sparse, "slotted-moe", [sound(experts), sound(router), sound(shared)]),
  port(sparse, "staged-products", [...products, ...norms], chunks(47)),
  port(sparse, "float32-ring", [sound(ring), sound(router)], { engine: { dtype: "float32" } }),
  port(sparse, "requantized-slots", [by16, sound(experts, { tile: 16 }), sound(picks, { fp8: true })]),
];

export const faultyPorts = [
  // Softmax, masks and merges.
  fault(sparse8, "graph-length-captured", [by8, ring("all", "captured-length", { by: 192 })]),
  fault(sparse8, "third-chunk-partition", [by16, ring("all", "partition-reused", { by: 96 })], chunks(96)),
  fault(sparse8, "context-one-short", [byRow, ring(6, "context-one-short")], chunks(128)),
  fault(sparse8, "page-tail-unmasked", [byRow, ring("all", "page-tail-unmasked")]),
  fault(mla8, "mscale-left-on", [by32, ring("all", "mscale-left-on", { by: 1.37 })]),
  fault(sparse8, "cascade-prefix-twice", [by16, ring("all", "prefix-counted-twice", { by: 64 })]),
  fault(mla8, "probabilities-flushed", [by64, ring("all", "probabilities-flushed", { ranks: 1 })]),
  fault(sparse, "merge-by-first-head", [ring(11, "sums-of-first-head")]),
  // The cache.
  fault(mla8, "first-tile-scale", [wideCache, latent("all", "first-tile-scale", { tile: 128 })]),
  fault(sparse8, "page-scale-overwritten", [wideCache, latent("all", "page-scale-overwritten", { tile: 48 })]),
  fault(mla8, "subnormals-flushed", [wideCache, latent("all", "subnormals-misread", { by: 32 })]),
  fault(mla8, "page-edge-slot", [wideCache, latent([3, 7, 11, 15], "page-edge-slot", { tile: 64 })]),
  fault(sparse8, "rope-read-as-fnuz", [wideCache, latent(9, "rope-read-as-fnuz")]),
  // Rope.
  fault(mla8, "rates-of-whole-head", [by16, rope(12, "rates-of-whole-head")]),
  fault(sparse8, "half-rotated", [byRow, rope("all", "half-rotated")]),
  fault(sparse, "positions-restart", [rope(5, "positions-restart")], chunks(160)),
  // The indexer.
  fault(sparse8, "index-keys-before-rope", [by16, picks("all", "keys-cached-before-rope", { fp8: true })]),
  fault(sparse8, "relu-after-weights", [by8, picks("all", "relu-after-weights", { fp8: true })]),
  fault(sparse8, "page-offset-overflows", [byRow, picks(7, "page-offset-overflows", { by: 192 })]),
  fault(sparse8, "first-k-captured", [by16, picks("all", "first-k-captured")]),
  fault(sparse, "radix-sign-ignored", [picks(10, "sign-bit-ignored")]),
  // Experts.
  fault(mla8, "one-expert-swapped", [by32, experts(5, "gate-and-up-swapped", { by: [3], tile: 32 })]),
  fault(sparse8, "up-plus-one", [by16, experts(14, "up-plus-one", { tile: 32 })]),
  fault(mla8, "static-scale-saturates", [by64, experts("all", "static-scale-saturates", { by: 2 })]),
  fault(mla8, "scales-lag-a-tile", [by32, experts("all", "scales-lag-a-tile", { tile: 32 })]),
  fault(sparse8, "scale-of-next-expert", [byRow, experts("all", "scale-of-next-expert", { tile: 16 })]),
  fault(mla8, "tile-count-floored", [by16, experts("all", "tile-count-floored", { by: 32, tile: 64 })]),
  fault(sparse, "weights-of-row-pair", [experts(2, "weights-of-row-pair")]),
  fault(sparse8, "decode-slot-lost", [by8, experts("all", "lightest-slot-lost", { tile: 32 })]),
  fault(mla8, "shared-divided", [byRow, shared("all", "divided-by-routed-scale")]),
  fault(sparse8, "shared-not-reduced", [by16, shared(8, "not-reduced-in-decode")]),
  // Routing.
  fault(sparse8, "last-expert-unscanned", [by16, router("all", "last-expert-unscanned")]),
  fault(sparse8, "not-renormalized", [by8, router("all", "not-renormalized")]),
  // Products.
  fault(mla8, "scale-of-row-pair", [by64, product("self_attn.o_proj", "all", "scale-of-row-pair")]),
  fault(sparse8, "latent-scale-of-row-pair", [by16, product("self_attn.kv_b_proj", 13, "scale-of-row-pair")]),
  fault(mla8, "last-columns-stale", [by32, product("self_attn.o_proj", "all", "last-columns-stale", { by: 4 })]),
  fault(sparse8, "corner-tile-unwritten", [byRow, product("mlp.down_proj", 0, "row-tail-unwritten", { by: 64 })]),
  // Norms.
  fault(sparse8, "latent-norm-by-warp", [by16, norm("self_attn.kv_a_layernorm", "all", "warps-not-reduced")]),
  fault(sparse, "query-norm-by-warp", [norm("self_attn.q_a_layernorm", 4, "warps-not-reduced")]),
  fault(sparse8, "norm-by-warp", [by16, norm("post_attention_layernorm", 7, "warps-not-reduced")]),
];
