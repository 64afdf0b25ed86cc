// Ports written without sight of the judge. A threshold that is tuned on them makes them worthless as a test of it.

import { mlaTarget, sparseTarget } from "../vllm.ts";
import { fault, layersFrom, port } from "./ports.ts";

const fp8 = (scheme) => ({ kind: "fp8-kernels", ...scheme });
const mlaInTransformers = (settings) => mlaTarget({ backend: "transformers", ...settings });

export const unseenGoldens = {
  "unseen-mla-fp8": {
    target: mlaInTransformers,
    suite: "smoke",
    settings: { plant: [fp8({ group: 128, binary: true, cache: true })] },
  },
  "unseen-sparse-fp8": {
    target: sparseTarget,
    suite: "smoke",
    settings: { plant: [fp8({ group: 32, binary: true, cache: true })] },
  },
  "unseen-sparse": { target: sparseTarget, suite: "smoke" },
  "unseen-vllm": { target: mlaTarget, suite: "smoke" },
};

const [mla8, sparse8, sparse, vllm] = Object.keys(unseenGoldens);

/** The ports' fp8 schemes. None is a golden's. */
const byRow = fp8({ cache: true });
const by16 = fp8({ group: 16, cache: true });
const by32 = fp8({ group: 32, cache: true });
const by64 = fp8({ group: 64, cache: true });
const binary16 = fp8({ group: 16, binary: true, cache: true });
const wideCache = fp8({ group: 32 });
const weightsOnly = fp8({ activations: false, cache: true });

const inside = (module) => (kind, layer, options) => ({ kind, layer, module, ...options });
const [attn, moe, indexer] = ["self_attn", "mlp", "self_attn.indexer"].map(inside);

const chunks = (rows) => ({ engine: { max_num_batched_tokens: rows } });
const tp2 = { engine: { tensor_parallel_size: 2 } };
const transformers = { backend: "transformers" };

const norms = ["input_layernorm", "post_attention_layernorm"].map((norm) => inside(norm)("fused-norm", "all"));

export const unseenHealthyPorts = [
  port(mla8, "row-scales", [byRow]),
  port(mla8, "weights-only", [weightsOnly], chunks(77)),
  port(mla8, "fp8-flash", [by64, attn("flash-attention", "all", { fp8: true })]),
  port(mla8, "absorbed-decode", [by32, attn("absorbed-decode", "all"), ...norms]),
  port(mla8, "static-cache-scale", [wideCache, attn("cache-write", "all", { limit: 64 })]),
  port(mla8, "requantized-experts", [by64, moe("fused-experts", "all", { tile: 64 }), moe("fused-router", "all")]),
  port(mla8, "merged-chunks", [binary16, attn("merged-attention", "all")], chunks(100)),
  port(sparse8, "shuffled-picks", [by16, indexer("shuffled-picks", "all"), attn("rope-table", "all")]),
  port(sparse8, "fp8-indexer", [byRow, indexer("fused-indexer", "all", { fp8: true })]),
  port(sparse8, "early-weights", [by16, moe("fused-experts", "all", { tile: 32, early: true, narrow: true })]),
  port(sparse8, "wide-cache-merged", [wideCache, attn("merged-attention", "all")], chunks(64)),
  port(sparse8, "all-fused", [
    by32,
    attn("flash-attention", "all", { tile: 32 }),
    indexer("fused-indexer", "all"),
    moe("fused-experts", "all", { tile: 16 }),
    moe("fused-router", "all", { narrow: true }),
    ...norms,
  ]),
  port(sparse, "requantized", [by32, moe("fused-experts", "all", { tile: 32 })]),
  port(sparse, "split-k", [attn("split-k", "all", { splits: 3 }), moe("split-k", "all", { splits: 4 })]),
  port(sparse, "fused-norms-and-rope", [...norms, attn("rope-table", "all")], chunks(50)),
  port(sparse, "bfloat16-router", [
    moe("fused-router", "all", { narrow: true }),
    moe("fused-experts", "all", { narrow: true }),
  ]),
  port(sparse, "absorbed-decode", [attn("absorbed-decode", "all"), indexer("shuffled-picks", "all")]),
  port(vllm, "split-decode", [attn("paged-decode", "all", { split: 48 })]),
  port(vllm, "split-decode-tp2", [attn("paged-decode", "all", { split: 128 })], tp2),
  port(vllm, "flash-in-transformers", [attn("flash-attention", "all"), moe("fused-experts", "all")], transformers),
];

const flash = (layer, bug, by) => attn("flash-attention", layer, { bug, by });
const experts = (layer, bug, options) => moe("fused-experts", layer, { bug, ...options });
const picks = (layer, bug, by) => indexer("fused-indexer", layer, { bug, by });

export const unseenFaultyPorts = [
  // Scales and formats in attention.
  fault(mla8, "decode-scales-e8m0", [
    wideCache,
    attn("absorbed-decode", "all", { bug: "scale-mantissa-dropped", tile: 128 }),
  ]),
  fault(mla8, "cache-truncates", [wideCache, attn("cache-write", "all", { bug: "truncates" })]),
  fault(sparse8, "cache-saturates", [wideCache, attn("cache-write", "all", { limit: 4 })]),
  fault(mla8, "rope-descaled", [by64, attn("absorbed-decode", "all", { bug: "rope-descaled-too", by: 0.7 })]),
  fault(mla8, "value-scales-swizzled", [wideCache, attn("cache-read", 7, { tile: 128 })]),
  fault(mla8, "output-scales-e8m0", [
    by32,
    inside("self_attn.o_proj")("scaled-product", 5, { bug: "scale-mantissa-dropped", tile: 32 }),
  ]),
  fault(sparse8, "norm-over-rope-too", [by16, attn("latent-norm", 10)]),
  // Softmax, masks and merges.
  fault(sparse8, "base-2-merge", [by16, attn("merged-attention", "all", { bug: "read-as-natural" })], chunks(100)),
  fault(mla8, "rescale-skipped", [byRow, flash("all", "small-rescale-skipped", 0.5)]),
  fault(mla8, "decode-misses-own-key", [by32, flash("all", "own-key-missed")]),
  fault(mla8, "causal-leak", [by64, flash(3, "diagonal-tile-leaks")]),
  fault(sparse8, "empty-picks", [byRow, flash("all", "empty-picks-read-slot-0")]),
  fault(sparse, "soft-cap", [flash("all", "soft-cap-left-on", 20)]),
  fault(vllm, "sliding-window", [flash([2, 6, 10, 14], "window-left-on", 128)], transformers),
  // Rope.
  fault(mla8, "decode-position", [binary16, attn("rope-table", "all", { bug: "decode-one-ahead" })]),
  fault(sparse, "bfloat16-angles", [attn("rope-table", "all", { bug: "bfloat16-angles" })]),
  // The indexer.
  fault(sparse8, "indexer-rope-halves", [by32, picks("all", "rope-by-halves")]),
  fault(sparse8, "indexer-scales-ignored", [binary16, picks("all", "key-scales-ignored")]),
  fault(sparse8, "indexer-slots-wrap", [by16, picks(6, "slots-wrap", 160)]),
  fault(sparse, "top-k-overflow", [picks(12, "candidates-overflow", 208)]),
  fault(sparse8, "picks-shared", [byRow, indexer("borrowed-picks", [8, 9, 10, 11], { lender: 8 })]),
  // Pages.
  fault(vllm, "decode-scale-576", [attn("paged-decode", 9, { bug: "scale-of-latent-width" })]),
  fault(vllm, "splits-by-maxima", [attn("paged-decode", layersFrom(1), { bug: "merged-by-maxima" })]),
  fault(vllm, "block-table-entry", [attn("paged-decode", 4, { bug: "table-entry-repeated" })], tp2),
  fault(vllm, "rope-write-stride", [attn("paged-write", 13)]),
  // Experts.
  fault(mla8, "swiglu-alpha", [by32, experts("all", "other-alpha", { tile: 64 })]),
  fault(mla8, "swiglu-clamp", [byRow, experts("all", "clamp-left-on", { by: 2 })]),
  fault(sparse8, "gate-scale-for-up", [by16, experts("all", "gate-scale-for-up")]),
  fault(mla8, "half-m-tile", [by64, experts("all", "half-of-each-tile")]),
  fault(mla8, "tail-rows-scales", [by32, experts("all", "unaligned-scales", { tile: 64 })]),
  fault(sparse8, "activation-truncates", [by32, experts("all", "truncates", { tile: 32 })]),
  fault(mla8, "scales-race", [binary16, experts(13, "scales-race", { tile: 64, by: 0.02 })]),
  fault(sparse8, "weights-on-input", [byRow, experts(9, "weighs-the-input")]),
  fault(sparse, "expert-map", [experts(4, "stale-expert-map", { by: [5, 6] })]),
  fault(mla8, "k-tail", [by64, inside("mlp.down_proj")("scaled-product", 0, { bug: "last-tile-skipped", tile: 8 })]),
  // Routing.
  fault(sparse8, "bfloat16-bias", [by16, moe("fused-router", "all", { bug: "bfloat16-choice", by: 6.9 })]),
  fault(sparse8, "weights-unsorted", [binary16, experts("all", "ids-sorted-alone")]),
  fault(sparse, "softmax-weights", [moe("fused-router", 14, { bug: "softmax-weights" })]),
  // Between blocks.
  fault(mla8, "norm-tail", [by32, inside("input_layernorm")("fused-norm", 4, { bug: "tail-not-summed", by: 8 })]),
  fault(sparse, "norm-centred", [inside("post_attention_layernorm")("fused-norm", 11, { bug: "centred" })]),
];
