import * as z from "zod";
import { cacheLayouts } from "../cache/layouts.ts";
import { tokenNoiseSchema } from "../logprobs/noise.ts";
import { moduleSchema } from "./modules.ts";

export const formatVersion = 2;
/** Format 2 adds copies, the checksum of the manifest itself, and the `crc32` of each file. */
export const formatSchema = z.literal([1, formatVersion]);
export const manifestName = "manifest.json";

const index = z.int().nonnegative();
const blockId = { layer: index, site: z.enum(["attn", "moe", "mlp", "head"]), nth: moduleSchema.shape.nth };

/** How one prompt is run. Its token ids are in `tokens.safetensors`. */
const caseSchema = z.object({
  name: z.string(),
  promptLength: index,
  steps: index,
  /** Cases with the same group are in the engine together. */
  group: z.string().optional(),
  /** The first half of the prompt is run first, so that the prefix cache holds it. */
  warm: z.boolean().optional(),
  /** In the pinned pass, every MoE row is the same, which crowds its experts. */
  crowd: z.boolean().optional(),
  /** The data-parallel rank that ran it, where there are several. */
  rank: index.optional(),
  /** Only where a server gave no ids for it. */
  prompt: z.string().optional(),
  text: z.string().optional(),
  /** What the engine did with it: rows per prefill step, rows taken from the prefix cache, and the batches that it met. */
  schedule: z
    .object({
      chunks: z.array(index),
      cached: index,
      recycledPages: index,
      batchRows: z.array(index),
      mixed: z.boolean(),
      /** For each step that it had rows in: the step's number, its first row there, that row's position, and how many. */
      spans: z.array(z.tuple([index, index, index, index.max(2 ** 24)])).optional(),
    })
    .optional(),
});

/** How to read the rows kept inside a deep attention block. The last two scales are those of plain fp8 values. */
const insideSchema = z.object({
  cache: z.enum(cacheLayouts),
  indexerCache: z.enum(cacheLayouts).optional(),
  latent: z.int().positive(),
  softmaxScale: z.number(),
  cacheScale: z.number(),
  queryScale: z.number(),
});

export const blockFactsSchema = z.object({
  ...blockId,
  /** Two runs with the same value fed this block the same rows at the same positions. */
  bank: z.string().optional(),
  bankRows: index.optional(),
  /** Set in a golden whose pinned outputs were made to add up without rounding. A replay must pin the same. */
  steadyAddends: z.boolean().optional(),
  /** Set on a layer's first block where the residual stream that enters the layer is the embedding plus those outputs. */
  plainStream: z.boolean().optional(),
  experts: index.optional(),
  /** A lone kernel's is `given` in the golden's numbering, or `assumed` to be the golden's experts or tokens. */
  routing: z.enum(["kernel", "recomputed", "assumed", "given"]).optional(),
  /** Set where goldens cannot repeat its router's choices, and so knows no margins. */
  noMargins: z.boolean().optional(),
  /** Set where it is MLA, whose inside can be recorded. */
  mla: z.boolean().optional(),
  /** Set where the scales of any of its weights are powers of two. */
  binaryScales: z.boolean().optional(),
  /** With that, the weights whose scales are not. Absent where that is unknown. */
  plainScales: z.array(z.string()).optional(),
  /** The layer whose indexer selects this attention block's tokens. */
  indexerLayer: index.optional(),
  /** Set where the capture set out to record its inside. */
  deep: z.boolean().optional(),
  /** Set where that indexer picks so many neighbouring tokens at once. */
  pool: z.int().positive().optional(),
  inside: insideSchema.optional(),
  /** Why this block's rows may be wrong even in a golden. */
  suspect: z.string().optional(),
  /** The largest relative difference between tensor-parallel ranks that should hold the same row. */
  rankSpread: z.object({ arrival: z.number(), output: z.number() }).optional(),
});

/** Relative errors of a healthy replay: the typical row, and the worst one. */
const levelSchema = z.object({ typical: z.number(), worst: z.number() });

const noiseSchema = z.object({
  /** The setting that was changed. */
  name: z.string(),
  blocks: z.array(
    z.object({
      ...blockId,
      arrival: levelSchema.optional(),
      output: levelSchema.optional(),
      /** The share of expert or token picks that differed. */
      choices: z.number().optional(),
      /** Set where the difference is more than the formats explain. */
      faulty: z.boolean().optional(),
    }),
  ),
  tokens: tokenNoiseSchema.optional(),
});

/** A short case that is run so many times, each with its pinned inputs dithered anew. Tokens past the prompt are forced. */
const copiesSchema = z.object({ count: z.int().min(3), promptLength: index, tokens: z.array(index) });

const precisionSchema = z.enum(["float32", "float16", "bfloat16", "8-bit", "4-bit"]);

export const manifestSchema = z.object({
  format: formatSchema,
  kind: z.enum(["golden", "replay"]),
  createdAt: z.string(),
  model: z.string(),
  /** The engine arguments that the user gave. A replay inherits those that change numerics. */
  engine: z.record(z.string(), z.unknown()),
  provenance: z.record(z.string(), z.string()),
  precision: z
    .object({
      activations: precisionSchema,
      weights: precisionSchema,
      /** How quantised weights were rounded. Runs that differ in it do not have the same weights. */
      weightScheme: z.string().optional(),
      kvCache: precisionSchema,
    })
    .optional(),
  /** The rows per prefill step that the engine was asked for. A replay takes its golden's. */
  chunk: z.int().positive().optional(),
  /** Per pass, each kind of step. It is `missed` where the cases ask for it and the engine's settings allow it. */
  batches: z
    .array(
      z.object({
        pass: z.enum(["tokens", "pinned", "production", "compiled"]),
        kind: z.string(),
        state: z.enum(["formed", "missed", "not asked"]),
      }),
    )
    .optional(),
  /** What the model's config promises, and the capture did not find. */
  unseen: z.array(z.enum(["selection", "routing", "inside"])).optional(),
  copies: copiesSchema.optional(),
  cases: z.array(caseSchema),
  blocks: z.array(blockFactsSchema),
  /** The blocks that a replay in production mode also recorded in the compiled engine. */
  compiled: z.array(blockFactsSchema).optional(),
  /** Every part of the model that has weights. */
  modules: z.array(moduleSchema).optional(),
  tokenText: z.record(z.string(), z.string()),
  /** How far each block moves when its input moves by one rounding step. */
  rounding: noiseSchema.optional(),
  controls: z.array(noiseSchema),
  /** What float64 showed to be wrong inside a golden's own attention. */
  doubts: z.array(z.string()).optional(),
  /** Set where only these layers or cases were asked for. */
  scope: z.object({ layers: z.array(index).optional(), cases: z.array(z.string()).optional() }).optional(),
  /** What a capture was asked for beside its config: a target, and the names of the options that override that. */
  asked: z.object({ target: z.string().optional(), options: z.array(z.string().regex(/^[a-z]+$/)) }).optional(),
  /** Set where the engine crashed. */
  partial: z.object({ case: z.string(), block: z.string().optional(), reason: z.string() }).optional(),
  notes: z.array(z.string()),
  files: z.record(
    z.string().regex(/^\w[\w.-]*$/),
    z.object({
      size: index,
      sha256: z.string(),
      /** What a reader checks: it finds damage as surely, in a quarter of the time. */
      crc32: index.optional(),
      layer: index.optional(),
      /** The SHA-256 of each tensor's bytes. */
      tensors: z.record(z.string(), z.string()),
    }),
  ),
});

export type Manifest = z.output<typeof manifestSchema>;
export type CaseFacts = z.output<typeof caseSchema>;
export type BlockFacts = z.output<typeof blockFactsSchema>;
export type InsideFacts = z.output<typeof insideSchema>;
export type Copies = z.output<typeof copiesSchema>;
export type Noise = z.output<typeof noiseSchema>;
export type NoiseLevel = z.output<typeof levelSchema>;
export type Precision = z.output<typeof precisionSchema>;
