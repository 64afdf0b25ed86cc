import type { Manifest, Precision } from "../../goldens/run-folder/manifest.ts";
import type { Provenance } from "../../harness/provenance.ts";

const aboutWeights =
  /^(quant_(method|algo)|(num_|w_)?bits?|type|strategy|(scale_)?fmt|group_size|.*block_(size|structure)|sym(metric)?)$/;

/** What a checkpoint's `quantization_config` says of how its weights were rounded, as in "num_bits=8 type=float". */
export function weightScheme(config: unknown): string | undefined {
  const settings = (value: unknown): string[] =>
    Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, own]) => {
      if (own == null || /kv_cache/.test(key)) return [];
      // Beside an outlier, int8 rounds a row's small values to zero in every copy, so that error repeats too.
      if (/activation/.test(key)) return own.type === "int" ? "activations=int" : [];
      return aboutWeights.test(key) ? `${key}=${own}` : settings(own);
    });
  return [...new Set(settings(config))].sort().join(" ") || undefined;
}

export function precisionOf(provenance: Provenance): NonNullable<Manifest["precision"]> {
  const dtype = provenance["engine.dtype"];
  const activations = dtype === "float32" || dtype === "float16" ? dtype : "bfloat16";
  const quantized = (names: string): Precision =>
    (/bits?=/.test(names) ? /bits?=[2-6]\b/ : /fp4|int4|w4|wna16|awq|gptq|bitsandbytes|gguf/i).test(names)
      ? "4-bit"
      : "8-bit";
  const [method, stored] = [provenance["engine.quantization"], provenance["model.quantization"]];
  const cache = provenance["chosen.kvCache"] ?? "";
  // Each rank that rounds weights as it loads them has scales of its own.
  const atLoad = `${method} at load, on ${provenance["engine.tensor_parallel_size"] ?? 1} ranks`;
  // A reference has the checkpoint's weights, and rounds no activations.
  const computed = provenance["engine.reference"] ? stored?.replace("activations=int ", "") : stored;
  return {
    activations,
    weights: method ? quantized(`${method} ${stored} ${provenance["chosen.moe"]}`) : activations,
    weightScheme: method && (computed ?? atLoad),
    kvCache: /fp[48]|int[48]/.test(cache) ? quantized(cache) : cache === "bfloat16" ? cache : activations,
  };
}
