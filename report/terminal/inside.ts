import type { IndexerResult, KernelResult } from "../../compare/attention/result.ts";
import type { BlockResult } from "../../compare/result.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import { count, numbered, percent } from "../../harness/format.ts";
import type { Cell } from "./table.ts";

/** How far each side's kernel is from float64, and how far apart what they read is. */
export function insideRows(block: BlockResult): Cell[][] {
  if (!block.inside) return [];
  const { rows, golden, candidate, nearer, query, cache, indexerCache, indexer } = block.inside;
  const name = blockName(block);
  const kernels = [
    `from float64 in ${count(rows, "row")}: golden ${kernelText(golden)}, candidate ${kernelText(candidate)}`,
    ...(nearer ? [`the ${nearer} is nearer`] : []),
  ];
  const inputs = Object.entries({ query, cache, "indexer cache": indexerCache }).flatMap(([part, error]) =>
    error === undefined ? [] : [`${part} ${percent(error)}`],
  );
  return [
    [`${name} kernel`, rows > 0 ? kernels.join("; ") : "no row was computed in float64"],
    ...(inputs.length > 0 ? [[`${name} inside`, `median difference: ${inputs.join(", ")}`]] : []),
    ...(indexer ? [[`${name} indexer`, indexerText(indexer)]] : []),
  ];
}

function indexerText({ rows, scores, scale }: IndexerResult): string {
  return `in ${count(rows, "row")}: scores ${percent(scores.value)} apart, their scale varies by ${percent(scale.value)}`;
}

function kernelText({ error, byHead, wrongHeads }: KernelResult): string {
  const worst = percent(Math.max(...wrongHeads.map((head) => byHead[head]!)));
  const heads = numbered("head", wrongHeads);
  return percent(error) + (wrongHeads.length > 0 ? ` (wrong in ${heads}, by up to ${worst})` : "");
}
