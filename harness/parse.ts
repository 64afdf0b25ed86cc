import type * as z from "zod";
import { GoldensError } from "./errors.ts";

/** Checks a value at a boundary, and reports every problem at once with its place. */
export function parseWith<Schema extends z.ZodType>(schema: Schema, value: unknown, source: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { issues } = schema.safeParse(value, { error: inPlainWords }).error!;
  const problems = issues.map(({ path, message }) => `  ${path.join(".") || "top level"}: ${message}`);
  throw new GoldensError([`${source} is not valid:`, ...problems.slice(0, 40)]);
}

function inPlainWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type" && issue.expected === "record") return "give NAME: value pairs";
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape);
  const start = (key: string) => key.slice(0, 3).toLowerCase();
  const near = known.filter((key) => issue.keys.some((typed) => start(typed) === start(key)));
  const hint = near.length > 0 ? `Did you mean ${near.join(" or ")}?` : `The keys here are ${known.join(", ")}.`;
  return `Unrecognized key: ${issue.keys.map((key) => `"${key}"`).join(", ")}. ${hint}`;
}
