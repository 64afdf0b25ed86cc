import * as z from "zod";
import { hideCredentials } from "../../harness/secrets.ts";
import { type Exchange, query } from "./exchange.ts";
import { weightScheme } from "./precision.ts";

const size = z.int().positive().optional().catch(undefined);

/** What planning needs to know of a model, under each name that configs use for it. */
const shapeSchema = z.looseObject({}).transform((config) => {
  const first = (...names: string[]) => names.map((name) => size.parse(config[name])).find(Boolean);
  const [heads, latent, value] = [first("num_attention_heads"), first("kv_lora_rank"), first("v_head_dim")];
  const patterns = [config.indexer_types, config.index_topk_pattern].flat();
  return {
    layers: first("num_hidden_layers", "n_layer", "num_layers") ?? 1,
    hidden: first("hidden_size", "n_embd", "d_model") ?? 1,
    vocabulary: first("vocab_size") ?? 256,
    maxLength: first("max_position_embeddings", "n_positions", "seq_length") ?? 2048,
    experts: first("n_routed_experts", "num_experts", "num_local_experts"),
    expertsPerRow: first("num_experts_per_tok"),
    indexTopk: first("index_topk"),
    indexPool: first("index_kpool"),
    indexQuery: (first("index_n_heads") ?? 0) * (first("index_head_dim") ?? 0),
    quantization: weightScheme(config.quantization_config),
    sharesIndexers: (first("index_topk_freq") ?? 1) > 1 || patterns.some((kind) => /shared|S/.test(String(kind))),
    mla: heads && latent && value ? { heads, latent, value, rope: first("qk_rope_head_dim") ?? 0 } : undefined,
  };
});

const descriptionSchema = z.object({
  config: shapeSchema,
  hashes: z.object({ config: z.string(), tokenizer: z.string().nullable() }),
  machine: z.looseObject({}),
});

export type ModelShape = z.output<typeof shapeSchema>;
export type ModelDescription = z.output<typeof descriptionSchema>;

/** Reads the config and the tokenizer, which takes seconds where the weights take minutes. */
export function describeModel(model: string, engine: Record<string, unknown>): Exchange<ModelDescription> {
  const status = `reading the config of ${hideCredentials(model)}`;
  return query(status, { op: "describe", model, arguments: engine }, descriptionSchema);
}
