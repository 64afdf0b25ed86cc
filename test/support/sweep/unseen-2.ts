// A second set written without sight of the judge, to be scored once. It replays the goldens of unseen.ts.
import { fault, layersFrom, port } from "./ports.ts";
import { unseenGoldens } from "./unseen.ts";

const [mla8, sparse8, sparse, vllm] = Object.keys(unseenGoldens);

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

const split = (layer, options) => attn("split-attention", layer, options);
const context = (layer, options) => attn("context-attention", layer, options);
const cache = (layer, options) => attn("packed-cache", layer, options);
const rope = (layer, options) => attn("stretched-rope", layer, options);
const walk = (layer, options) => attn("page-walk", layer, options);
const picks = (layer, options) => indexer("hadamard-indexer", layer, options);
const experts = (layer, options) => moe("grouped-experts", layer, options);
const router = (layer, options) => moe("grouped-router", layer, options);
const product = (module, layer, options) => inside(module)("block-products", layer, options);
const products = (options) => ["self_attn", "mlp"].map((block) => product(block, "all", options));
const norms = ["input_layernorm", "post_attention_layernorm"].map((norm) => inside(norm)("tiled-norm", "all"));

const chunks = (rows) => ({ engine: { max_num_batched_tokens: rows } });
const transformers = { backend: "transformers" };

export const healthyPorts = [
  port(mla8, "fp8-probabilities", [by32, split("all", { fp8: "p", split: 48 })]),
  port(mla8, "head-scales", [wideCache, split("all", { fp8: "qkvp", split: 128 })]),
  port(mla8, "context-workspace", [by64, context("all", { workspace: 40 })], chunks(90)),
  port(mla8, "tensor-scales", [byRow, ...products({})]),
  // Rounding an e4m3 cache again to fnuz would make it 1.6% larger, so the fnuz ports keep their cache wide.
  port(mla8, "fnuz", [wideCache, ...products({ tile: 32, fnuz: true }), experts("all", { tile: 32, fnuz: true })]),
  port(mla8, "packed-cache", [wideCache, cache("all", { tile: 128 }), ...norms]),
  port(mla8, "four-expert-ranks", [by16, experts("all", { ranks: 4, tile: 64 }), router("all")]),
  port(sparse8, "rotated-fp8-indexer", [by16, picks("all", { fp8: true })]),
  port(sparse8, "eight-expert-ranks", [byRow, experts("all", { ranks: 8, tile: 16 }), router("all")], chunks(61)),
  port(sparse8, "float32-around-fp8", [by16, split("all", { split: 32 })], { engine: { dtype: "float32" } }),
  port(sparse8, "eager-small-groups", [by8], {
    engine: { attn_implementation: "eager", experts_implementation: "eager" },
  }),
  port(sparse8, "packed-cache-in-chunks", [wideCache, cache("all", { tile: 48 }), context("all")], chunks(128)),
  port(sparse8, "every-kernel-replaced", [
    fp8({ group: 16 }),
    ...products({ tile: 16, fnuz: true }),
    split("all", { fp8: "qp" }),
    picks("all", { fp8: true }),
    experts("all", { ranks: 2, tile: 32 }),
    router("all"),
    ...norms,
  ]),
  port(sparse, "requantized-by-blocks", [by16, ...products({ tile: 16, requantize: true })]),
  port(sparse, "rotated-indexer", [picks("all"), rope("all"), ...norms]),
  port(sparse, "base-2-splits", [split("all", { split: 40 }), experts("all", { ranks: 4 })], chunks(70)),
  port(sparse, "float16-kernels", [context("all"), router("all")], {
    engine: { dtype: "float16", max_num_batched_tokens: 97 },
  }),
  port(vllm, "pages-backwards", [walk("all")]),
  port(vllm, "ranks-in-transformers", [split("all"), experts("all", { ranks: 2 }), router("all")], transformers),
  port(vllm, "requantized-in-transformers", [by64, ...products({ tile: 32, requantize: true })], transformers),
];

export const faultyPorts = [
  // Scales of products.
  fault(mla8, "ragged-block-scale", [
    by32,
    product("self_attn.kv_a_proj_with_mqa", "all", { bug: "ragged-block-scale", block: 128, tile: 32 }),
  ]),
  fault(sparse8, "weight-scales-transposed", [
    by16,
    product("self_attn.o_proj", "all", { bug: "weight-scales-transposed", tile: 16 }),
  ]),
  fault(mla8, "row-scales-column-major", [
    by64,
    product("self_attn.o_proj", 11, { bug: "row-scales-column-major", tile: 64 }),
  ]),
  fault(mla8, "exponent-to-nearest", [by32, product("self_attn", "all", { bug: "exponent-to-nearest", tile: 32 })]),
  fault(sparse8, "shard-scales-merged", [
    by16,
    product("mlp.up_proj", 0, { bug: "shard-scales-merged", block: 96, tile: 16 }),
  ]),
  // The cache.
  fault(sparse8, "cache-in-e5m2", [wideCache, cache("all", { bug: "e5m2", tile: 48 })]),
  fault(mla8, "cache-underflows", [wideCache, cache("all", { bug: "scale-too-large", by: 1024, tile: 128 })]),
  fault(sparse8, "padding-wipes-a-slot", [wideCache, cache("all", { bug: "padding-written-to-slot", tile: 16 })]),
  // Softmax and splits.
  fault(mla8, "first-head-value-scale", [wideCache, split("all", { fp8: "qkv", bug: "first-head-v-scale" })]),
  fault(sparse8, "first-head-query-scale", [by16, split(7, { fp8: "q", bug: "first-head-q-scale" })]),
  fault(mla8, "log2e-missed", [by64, split("all", { bug: "log2e-missed-in-decode" })]),
  fault(mla8, "length-floored", [byRow, split([12, 13, 14, 15], { bug: "length-floored-to-splits", split: 16 })]),
  fault(mla8, "split-counted-twice", [by32, split(layersFrom(1), { bug: "split-counted-twice" })]),
  fault(sparse8, "zero-sink", [by16, split("all", { bug: "zero-sink" })]),
  fault(sparse, "bfloat16-sums", [split("all", { bug: "bfloat16-sums", by: 64, split: 16 })]),
  // Chunked prefill.
  fault(mla8, "mask-from-top-left", [by32, split(5, { bug: "mask-from-top-left" })], chunks(192)),
  fault(mla8, "context-not-accumulated", [by64, context("all", { bug: "context-not-accumulated" })], chunks(64)),
  fault(sparse8, "gather-skips-scale", [byRow, context("all", { bug: "gather-skips-scale", by: 0.8 })], chunks(100)),
  fault(sparse, "sums-transposed", [context(9, { bug: "sums-transposed", workspace: 256 })], chunks(128)),
  // Rope.
  fault(mla8, "yarn-left-on", [by32, rope("all", { factor: 40 })]),
  fault(sparse8, "other-theta", [by16, rope(3, { theta: 50000 })]),
  fault(sparse8, "rope-table-ends", [byRow, rope("all", { positions: 256 })]),
  // The indexer.
  fault(sparse8, "indexer-without-relu", [by16, picks("all", { fp8: true, bug: "no-relu" })]),
  fault(sparse8, "indexer-heads-not-reduced", [byRow, picks("all", { fp8: true, bug: "heads-not-reduced" })]),
  fault(sparse8, "decode-keys-unrotated", [by8, picks([2, 6, 10, 14], { bug: "decode-keys-unrotated" })]),
  fault(sparse8, "picks-tile-lost", [by16, picks("all", { bug: "last-tile-of-picks-lost", by: 64 })]),
  fault(sparse, "masked-after-top-k", [picks(13, { bug: "masked-after-top-k" })]),
  // Pages.
  fault(vllm, "total-not-rescaled", [walk("all", { bug: "total-not-rescaled" })]),
  fault(vllm, "table-too-narrow", [walk(10, { bug: "table-too-narrow", by: 16 })]),
  fault(vllm, "rope-tail-not-loaded", [walk(6, { bug: "rope-tail-not-loaded", by: 48 })]),
  // Experts.
  fault(mla8, "gelu-for-silu", [by32, experts("all", { bug: "gelu", tile: 64 })]),
  fault(mla8, "scales-by-local-id", [by64, experts("all", { bug: "scales-by-local-id", ranks: 2, tile: 64 })]),
  fault(sparse8, "scale-from-half-a-tile", [by16, experts("all", { bug: "scale-from-half-a-tile", tile: 32 })]),
  fault(sparse8, "dispatch-overflows", [byRow, experts("all", { bug: "dispatch-overflows", by: 64, ranks: 4 })]),
  fault(mla8, "last-row-of-block", [by16, experts(8, { bug: "last-row-of-block-lost", by: 64, tile: 32 })]),
  fault(mla8, "shared-stream-race", [by32, moe("shared-stream", "all", { by: 0.05 })]),
  // Routing.
  fault(sparse8, "bias-in-weights", [by16, router("all", { bug: "bias-in-weights", offset: 6.9 })]),
  fault(sparse8, "groups-left-on", [byRow, router(10, { groups: 8 })]),
  fault(sparse, "normalized-over-one-more", [router(6, { bug: "normalized-over-one-more" })]),
  // Between blocks.
  fault(sparse8, "norm-over-padded-width", [
    by16,
    inside("post_attention_layernorm")("tiled-norm", 12, { paddedWidth: 128 }),
  ]),
];
