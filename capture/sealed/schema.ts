import * as z from "zod";
import { outlineSchema } from "./plan.ts";

/** What `plan.json` holds. */
export const sealedPlanSchema = z.object({
  /** The release of goldens that sealed it. */
  version: z.string(),
  target: z.object({
    model: z.string(),
    backend: z.enum(["vllm", "transformers"]),
    engine: z.record(z.string(), z.unknown()),
    env: z.record(z.string(), z.string()).default({}),
    reveal: z.array(z.string()).optional(),
  }),
  production: z.boolean(),
  compiled: z.boolean().default(false),
  /** Each request's operation, so that replies are never read as those of another request. */
  operations: z.array(z.string()),
  outline: outlineSchema,
});

export type SealedPlan = z.output<typeof sealedPlanSchema>;
