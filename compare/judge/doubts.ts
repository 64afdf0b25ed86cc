import type { Finding } from "../result.ts";

/** A finding that has no place yet. */
export type Problem = Omit<Finding, "place" | "block">;

export function doubt(message: string): Problem {
  return { verdict: "inconclusive", message, patterns: [] };
}
