import * as z from "zod";

const commitSchema = z.object({
  sha: z.string(),
  subject: z.string(),
  date: z.string(),
  /** Its place on the line of first parents. This orders a history, which dates do not after a rebase. */
  depth: z.int(),
});

const errorSchema = z.object({
  name: z.string(),
  /** Null where it is not finite. */
  error: z.number().nullable(),
  limit: z.number().nullable(),
});

export const resultSchema = z.object({
  format: z.literal(1),
  repository: z.string(),
  branch: z.string(),
  device: z.string(),
  commit: commitSchema,
  /** The id of the golden that it was compared with. */
  golden: z.string(),
  /** A digest of each setting that decides a verdict. */
  settings: z.record(z.string(), z.string()).optional(),
  finishedAt: z.string(),
  status: z.enum(["pass", "fail", "inconclusive", "build failed", "run failed"]),
  summary: z.string(),
  /** The first block that is wrong by itself. */
  origin: z.string().nullable(),
  /** Every block that is wrong. */
  failed: z.array(z.string()),
  errors: z.array(errorSchema),
  metrics: z.array(
    z.object({ name: z.string(), value: z.number(), unit: z.string(), better: z.enum(["higher", "lower"]) }),
  ),
  /** Why each benchmark that failed did so. */
  problems: z.array(z.string()),
  provenance: z.record(z.string(), z.string()),
  /** The folder, within the store, of its summary and logs. */
  files: z.string(),
});

export type Commit = z.output<typeof commitSchema>;
export type NightlyResult = z.output<typeof resultSchema>;
export type Status = NightlyResult["status"];

export function shortSha(sha: string): string {
  return sha.slice(0, 10);
}
