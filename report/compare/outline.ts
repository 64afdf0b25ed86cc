import type { BlockResult, Comparison, Finding } from "../../compare/result.ts";
import type { PromptResult, TokenResult } from "../../compare/tokens/result.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import { count, percent } from "../../harness/format.ts";
import { causeDetails, causeTitle, mostCauses } from "../causes.ts";
import {
  closestSentence,
  coverageSentence,
  doubtedSentence,
  evidenceSentence,
  findingSentence,
  floorSentence,
  inheritedSentence,
  lossSentence,
} from "../sentences.ts";
import { summary as tokenSummary } from "../terminal/tokens.ts";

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

export function tokenSentences(result: TokenResult): string[] {
  return [...result.findings.map(({ message }) => message), ...tokenSummary(result)];
}

/** What follows the verdict: each fault, its reach, and what was checked. */
export function diagnosis(comparison: Comparison): string[] {
  const { verdict, summary, findings, causes, coverage } = comparison;
  const first = findings.find((finding) => finding.verdict === verdict);
  const inTokens = tokenPasses(comparison).find(({ result }) => result.verdict === "fail")?.result.findings[0];
  const lead = first
    ? summary.includes(first.message)
      ? evidenceSentence(first)
      : findingSentence(first)
    : inTokens?.message;
  return [
    ...(causes.length > 0 ? causeSentences(comparison) : [lead]),
    doubtedSentence(comparison),
    inheritedSentence(comparison),
    verdict === "fail" ? undefined : closestSentence(comparison),
    coverageSentence(comparison),
    floorSentence(comparison),
    lossSentence(comparison),
    coverage.gaps.length > 0 ? `not covered: ${coverage.gaps.join("; ")}` : undefined,
  ].filter((sentence) => sentence !== undefined);
}

function causeSentences(comparison: Comparison): string[] {
  const { causes } = comparison;
  const sentences = causes.slice(0, mostCauses).flatMap((cause) => {
    const title = causes.length > 1 ? causeTitle(cause, comparison) : cause.place;
    const details = causeDetails(cause, comparison);
    return [`${title}: ${cause.message}`, ...(causes.length > 1 ? [details.join("; ")] : details)];
  });
  const hidden = causes.length - mostCauses;
  return [...sentences.filter(Boolean), ...(hidden > 0 ? [`and ${count(hidden, "more fault")}`] : [])];
}

/** Those that `diagnosis` does not lead with. */
export function otherFindings({ findings, causes, verdict }: Comparison): Finding[] {
  const leads = new Set(causes.slice(0, mostCauses).map(({ place }) => place));
  return findings.filter((own, at) => own.verdict !== verdict || (at > 0 && !leads.has(own.place)));
}

export const tensorHeader = ["tensor", "status", "rows", "median error", "limit", "worst row", "row limit", "gain"];
export const tensorNumbers = [2, 3, 4, 5, 6, 7];

/** A row under `tensorHeader` for each tensor of a block, or of two loose files. */
export function tensorRows({ blocks, tensors = {} }: Pick<Comparison, "blocks" | "tensors">): string[][] {
  const named = (block: BlockResult) =>
    Object.entries({ input: block.arrival, output: block.output, ...block.others }).flatMap(([key, result]) =>
      result ? [[`${blockName(block)} ${key}`, result] as const] : [],
    );
  return [...blocks.flatMap(named), ...Object.entries(tensors)].map(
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

/** Failures first, then the prompts that differ most. */
export function byInterest(prompts: PromptResult[]): PromptResult[] {
  const rank = ({ verdict }: PromptResult) => ["fail", "inconclusive", "pass"].indexOf(verdict);
  return prompts.toSorted((a, b) => rank(a) - rank(b) || (b.meanKl ?? 0) - (a.meanKl ?? 0));
}
