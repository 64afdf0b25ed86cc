import { byDepth, sameBlock } from "../goldens/run/block-id.ts";
import type { Compared, Scope } from "./account/entry.ts";
import { type BlockComparison, type BlockOptions, compareBlocks } from "./compare-blocks.ts";
import type { BlockResult, Finding, Status } from "./result.ts";

/** Judges the blocks that a replay recorded in the compiled engine, against the same golden and by the same limits. */
export async function compareCompiled(options: BlockOptions & Scope): Promise<Compared | undefined> {
  const { golden, production, tokensOnly } = options;
  if (!options.candidate.compiled || production === false || tokensOnly) return undefined;
  const scope = { ...options, candidate: { ...options.candidate, ...options.candidate.compiled }, deep: false };
  return { ...(await compareBlocks(scope)), golden, candidate: scope.candidate, scope };
}

const statuses: Status[] = ["pass", "waived", "inherits", "inconclusive", "fail"];
const gravity = ({ status }: BlockResult) => statuses.indexOf(status);
const largestError = ({ output }: BlockResult) => output?.worst?.error ?? 0;

/** The eager engine's results, with the compiled one's in their place for each block where those are worse. */
export function withCompiled(eager: BlockComparison, compiled: BlockComparison | undefined): BlockComparison {
  if (!compiled) return eager;
  const graver: BlockResult[] = [];
  const blocks = eager.blocks.map((block) => {
    const own = compiled.blocks.find((other) => sameBlock(other, block));
    if (!own || block.status === "missing") return block;
    if (gravity(own) > gravity(block)) graver.push(own);
    const isFurther = own.status === "pass" && block.status === "pass" && largestError(own) > largestError(block);
    return graver.includes(own) || isFurther ? { ...own, inside: block.inside, compiled: true } : block;
  });
  const news = compiled.findings
    .filter(({ block }) => block && graver.some((own) => sameBlock(own, block)))
    .map((finding): Finding => {
      const patterns: Finding["patterns"] = [...finding.patterns, "compiled"];
      return { ...finding, message: `only when compiled: ${finding.message}`, patterns };
    });
  return {
    ...eager,
    blocks,
    findings: [...eager.findings, ...news].sort((a, b) => (a.block && b.block ? byDepth(a.block, b.block) : 0)),
    claims: [...eager.claims, ...compiled.claims],
  };
}
