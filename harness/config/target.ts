import * as z from "zod";

const word = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const environmentSchema = z.record(z.string().regex(/^[^=\0]+$/), word);

/** Arguments of vLLM's `LLM`, and environment variables. */
export const settingsSchema = z.strictObject({
  engine: z.record(z.string(), z.unknown()).optional().describe("Arguments of vLLM's LLM"),
  env: environmentSchema.optional().describe("Environment variables"),
});

export const targetSchema = settingsSchema.extend({
  model: z.string().optional().describe("A Hub name, or a path as the target's machine sees it"),
  backend: z.enum(["vllm", "transformers"]).optional(),
  python: z.string().optional().describe("The interpreter that has the engine installed"),
  launch: z
    .union([z.string(), z.array(word)])
    .optional()
    .describe("A command prefix that passes stdin and stdout through, such as: docker exec -i vllm"),
  reveal: z
    .array(z.string().min(1))
    .optional()
    .describe("Variables and arguments that are no secrets, so that their values are stored and shown"),
});

export type Settings = z.output<typeof settingsSchema>;
export type Target = z.output<typeof targetSchema>;
