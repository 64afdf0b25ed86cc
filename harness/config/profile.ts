import * as z from "zod";

const kernelGroup = z.enum(["communication", "attention", "GEMM", "routing", "pointwise", "memory", "other"]);
const part = z.string().min(1);

const category = z.strictObject({
  name: part,
  contains: z
    .union([part.transform((one) => [one]), z.array(part).min(1)])
    .describe("A kernel belongs here if its name holds any of these, in any letter case"),
  group: kernelGroup.optional().describe("What `trace A B` counts it as (default: its built-in group)"),
});

// Every command parses this file, and few need a benchmark's settings: `bench` checks them, together with its rules.
const benchmark = z.record(z.string(), z.unknown());

export const profileSections = {
  trace: z.strictObject({ categories: z.array(category).optional() }).optional(),
  bench: z
    .strictObject({
      serve: benchmark.optional(),
      allreduce: benchmark.optional(),
    })
    .optional(),
};

export type KernelGroup = z.output<typeof kernelGroup>;
export type UserCategory = z.output<typeof category>;
