import type { Block } from "../../goldens/run/run.ts";

/** Whether both runs filled a block from the same banks. The head has none, so `sameBanks` speaks for it. */
export function sharesBanks(golden: Block, candidate: Block, sameBanks: boolean): boolean {
  if (golden.site === "head") return sameBanks;
  return golden.facts?.bank !== undefined && golden.facts.bank === candidate.facts?.bank;
}

/**
 * Rows pinned from other banks say nothing about each other. What is left to compare is what ran freely: a dump's rows,
 * and the real rows in a golden's banks.
 */
export function freeRows(block: Block): Block {
  if (block.site !== "head" && block.facts?.bank === undefined) return block;
  const { bankInput, bankOutput, bankExpertIds } = block.rows;
  return { ...block, rows: { input: bankInput, output: bankOutput, expertIds: bankExpertIds } };
}
