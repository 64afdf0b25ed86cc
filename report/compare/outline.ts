import type { BlockResult, Comparison, Finding, TensorResult } from "../../compare/result.ts";
import type { TokenResult } from "../../compare/tokens/result.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import { count, percent } from "../../harness/format.ts";
import { faults, mostCauses } from "../causes.ts";
import { evidenceSentence, findingSentence, gapSentences, lossSentence, reachSentences } from "../sentences.ts";

/** What the files' formats say, as plain text that each must escape. */

export interface TokenPass {
  name: string;
  result: TokenResult;
}

export function tokenPasses({ tokens, production }: Comparison): TokenPass[] {
  return [
    ...(tokens ? [{ name: "Tokens", result: tokens }] : []),
    ...(production ? [{ name: "Tokens in production mode", result: production }] : []),
  ];
}

/** What follows the verdict: each fault, its reach, and what was checked. Each is a line, with any that belong under it. */
export function diagnosis(comparison: Comparison): string[][] {
  const { length } = comparison.causes;
  const lines = [
    length === 0 && lead(comparison),
    length > mostCauses && `and ${count(length - mostCauses, "more fault")}`,
    ...reachSentences(comparison),
    lossSentence(comparison),
    ...gapSentences(comparison),
  ];
  return [...faults(comparison), ...lines.flatMap((line) => (line ? [[line]] : []))];
}

/** The reason for the verdict, where no block is to blame. */
function lead(comparison: Comparison): string | undefined {
  const { verdict, summary, findings } = comparison;
  const first = findings.find((finding) => finding.verdict === verdict);
  if (first) return summary.includes(first.message) ? evidenceSentence(first) : findingSentence(first);
  return tokenPasses(comparison).find(({ result }) => result.verdict === "fail")?.result.findings[0]?.message;
}

/** Those that `diagnosis` does not lead with. */
export function otherFindings({ findings, causes, verdict }: Comparison): Finding[] {
  const leads = new Set(causes.slice(0, mostCauses).map(({ place }) => place));
  return findings.filter((own, at) => own.verdict !== verdict || (at > 0 && !leads.has(own.place)));
}

/** A block's tensors that were compared, by their names in a report. */
export function blockTensors(block: BlockResult): [string, TensorResult][] {
  return Object.entries({ input: block.arrival, output: block.output, ...block.others }).flatMap(([key, result]) =>
    result ? [[`${blockName(block)} ${key}`, result]] : [],
  );
}

export const tensorHeader = ["tensor", "status", "rows", "median error", "limit", "worst row", "row limit", "gain"];
export const tensorNumbers = [2, 3, 4, 5, 6, 7];

/** A row under `tensorHeader` for each tensor of a block, or of two loose files. */
export function tensorRows({ blocks, tensors = {} }: Pick<Comparison, "blocks" | "tensors">): string[][] {
  return [...blocks.flatMap(blockTensors), ...Object.entries(tensors)].map(
    ([name, { status, rows, error, limit, worst, rowLimit, gain }]) => [
      name,
      status,
      String(rows),
      percent(error),
      percent(limit.value),
      worst ? percent(worst.error) : "",
      percent(rowLimit),
      gain.toFixed(3),
    ],
  );
}
