import type * as z from "zod";
import { GoldensError } from "./errors.ts";

/** Checks a value at a boundary, and reports every problem at once with its place. */
export function parseWith<Schema extends z.ZodType>(schema: Schema, value: unknown, source: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `  ${path.join(".") || "top level"}: ${message}`);
  throw new GoldensError([`${source} is not valid:`, ...problems.slice(0, 40)].join("\n"));
}
