import * as z from "zod";
import { fractionSchema } from "./fraction.ts";
import { settingsSchema } from "./target.ts";

const positive = z.int().positive();

export const caseSchema = z
  .strictObject({
    name: z.coerce.string().min(1).optional(),
    prompt: z.string().min(1).optional().describe("Text"),
    messages: z
      .array(z.looseObject({ role: z.string() }))
      .min(1)
      .optional()
      .describe("A chat, for the model's template"),
    ids: z.array(z.int().nonnegative()).min(1).optional().describe("Token ids"),
    file: z.string().optional().describe("A text file that is the whole prompt"),
    tokens: positive.optional().describe("Generated text of exactly this many tokens"),
    steps: positive.optional(),
    group: z.coerce.string().optional().describe("Cases with the same group are in the engine together"),
    warm: z.boolean().optional().describe("Put the first half of the prompt in the prefix cache first"),
    crowd: z.boolean().optional().describe("Send every pinned MoE row to the same experts"),
  })
  .refine(
    ({ prompt, messages, ids, file, tokens }) => [prompt, messages, ids, file, tokens].filter(Boolean).length === 1,
    "give exactly one of prompt, messages, ids, file and tokens",
  );

export const tolerancesSchema = z.strictObject({
  error: fractionSchema("give it as in 2% or 0.02")
    .optional()
    .describe("The largest relative L2 error of any row of a block"),
  logprob: z.number().nonnegative().optional().describe("The largest difference of any logprob, in nats"),
});

export const captureSections = {
  suite: z.string().optional().describe("smoke, default, full, a name under suites, or a file of prompts"),
  suites: z.record(z.string(), z.array(caseSchema).min(1)).optional(),
  steps: positive.optional().describe("Greedy steps per case (default: 32)"),
  blocks: z
    .strictObject({ layers: z.string().optional(), attn: z.string().optional(), mlp: z.string().optional() })
    .optional()
    .describe("Module names, for a model whose blocks are not found by themselves"),
  deep: z
    .union([z.array(z.int().nonnegative()), z.literal(false)], "give a list of layers, or false")
    .optional()
    .describe("Layers whose attention is recorded inside at every row, or false for none"),
  controls: z.array(settingsSchema).optional().describe("Healthy variations for capture --controls to try first"),
  tolerances: tolerancesSchema.optional().describe("Fixed limits, in place of the derived ones"),
};

export type CaseSpec = z.output<typeof caseSchema>;
export type Tolerances = z.output<typeof tolerancesSchema>;
