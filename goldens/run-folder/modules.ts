import * as z from "zod";

/** One part of the model that has weights. */
export const moduleSchema = z.object({
  /** Within its layer, if it has one. */
  name: z.string(),
  /**
   * A block's site; a `router` beside its experts; `between` two blocks; `loose`, a block's worth of weights in no
   * block; or `outside` the language model.
   */
  kind: z.enum(["attn", "mlp", "moe", "router", "between", "loose", "outside"]),
  layer: z.int().nonnegative().optional(),
  nth: z.int().min(2).optional(),
  /** Why this block could not be pinned in every step. */
  untapped: z.string().optional(),
});

export type ModelModule = z.output<typeof moduleSchema>;
