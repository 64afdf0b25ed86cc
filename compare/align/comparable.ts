import { isCalled, queries } from "../../goldens/dumps/roles/names.ts";
import { sameBlock } from "../../goldens/run/block-id.ts";
import type { Block, Rows } from "../../goldens/run/run.ts";
import type { Manifest } from "../../goldens/run-folder/manifest.ts";
import { rowWidth } from "../../goldens/tensor/tensor.ts";

/** Whether both runs filled a block from the same banks. The head has none, so all other blocks speak for it. */
export function sharesBanks(golden: Block, candidate: Block, ours?: Manifest, theirs?: Manifest): boolean {
  if (golden.site !== "head") return golden.facts?.bank !== undefined && golden.facts.bank === candidate.facts?.bank;
  return (theirs?.blocks ?? []).every((own) => own.bank === ours?.blocks.find((other) => sameBlock(other, own))?.bank);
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

/** A dump of the attention kernel alone holds no hidden state. Its query shows how far apart the runs' inputs were. */
export function withQueryAsInput(golden: Block, candidate: Block): [Block, Block, key?: string] {
  const lacksInput = golden.site === "attn" && !(golden.rows.input && candidate.rows.input);
  const key = Object.keys((lacksInput && golden.others) || {}).find(
    (own) =>
      isCalled(own, queries) && [golden, candidate].every(({ others }) => isLike(others?.[own], golden.others![own]!)),
  );
  if (key === undefined) return [golden, candidate];
  const fed = ({ rows, others: { [key]: input, ...others } = {}, ...block }: Block) => ({
    ...block,
    rows: { ...rows, input },
    others,
  });
  return [fed(golden), fed(candidate), key];
}

function isLike(parts: Rows[] | undefined, like: Rows[]): boolean {
  return Boolean(parts?.[0] && like[0] && !parts[0].ofCall && rowWidth(parts[0].tensor) === rowWidth(like[0].tensor));
}
