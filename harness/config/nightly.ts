import * as z from "zod";
import { targetSchema } from "./target.ts";

// Turning a number back into text is no cure: YAML has by then read `1.10` as 1.1 and `12e4567` as Infinity.
const text = z
  .string({ error: ({ input }) => (typeof input === "number" ? "put it in quotes: it is text" : undefined) })
  .min(1);

export const nightlySchema = targetSchema.extend({
  repository: text.optional().describe("A git URL or a path (default: vLLM on GitHub)"),
  name: text.optional().describe("The repository's name in the store (default: from its URL or folder)"),
  branch: text.optional().describe("The branch to follow (default: main)"),
  store: text.optional().describe("Where results go: a folder, s3:// or hf:// (default: .goldens/nightly)"),
  device: text.optional().describe("The hardware's name in the store (default: the first GPU's)"),
  target: text.optional().describe("The entry of `targets` that runs each commit"),
  build: text.optional().describe("nvidia, amd, or a shell command run in the checkout (default: by the GPU)"),
  benchmarks: z
    .record(z.string().regex(/^\w[\w.-]*$/), text)
    .optional()
    .describe("Shell commands, by name, that write JSON files to $GOLDENS_RESULTS"),
  dashboard: text.optional().describe("Where v3 benchmark records go, such as s3://ossci-benchmarks/v3"),
  timeoutMinutes: z.number().positive().max(10_000).optional().describe("The limit on each step (default: 240)"),
});

export type NightlyConfig = z.output<typeof nightlySchema>;
