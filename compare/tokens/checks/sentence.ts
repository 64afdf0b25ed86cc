import type { Limit } from "../../result.ts";
import type { TokenFinding } from "../result.ts";

/** Three significant digits. */
export function figure(value: number): string {
  return String(Number(value.toPrecision(3)));
}

/** A token or a prompt's name, with its spaces and line ends visible. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
}

/** Completes a statement with the limit that it broke and that limit's source. */
export function against(
  limit: Limit,
  finding: Pick<TokenFinding, "kind" | "verdict" | "message" | "value" | "prompts">,
  write = figure,
): TokenFinding {
  const message = `${finding.message} (limit ${write(limit.value)}, from ${limit.source})`;
  return { ...finding, message, limit: limit.value, source: limit.source };
}
