import { blockName, sameBlock } from "../../goldens/run/block-id.ts";
import type { BlockId } from "../../goldens/run/run.ts";
import { someOf } from "../../harness/format.ts";
import { groupBy } from "../../harness/group.ts";
import { fixesLimits } from "../judge/limits.ts";
import type { AccountEntry, BlockResult, Coverage, TensorResult } from "../result.ts";
import { unreachedBatches } from "./batches.ts";
import type { Compared } from "./entry.ts";

/** Every claim that a report makes about its own reach. */
export function coverageOf(compared: Compared, account: AccountEntry[]): Coverage {
  const { golden, pairs, cases, blocks, tokens, digests, compiled } = compared;
  const inLayers = blocks.filter(({ site }) => site !== "head");
  const experts = blocks.flatMap(({ byExpert }) => byExpert ?? []);
  const prompts = tokens?.prompts.filter(({ candidateSteps }) => candidateSteps !== null).length;
  // A claim of what would have failed must hold in the compiled engine too.
  const all = [...blocks, ...(compiled?.blocks ?? [])];
  const isWhole =
    all.length > 0 &&
    account.every(({ state }) => state !== "unchecked") &&
    all.every(({ pinned, status }) => pinned && status !== "inconclusive");
  const allInLayers = all.filter(({ site }) => site !== "head");
  const isShort = (id: BlockId) => account.some(({ block }) => block && sameBlock(block, id));
  const isSame = (tensor: TensorResult | undefined) =>
    !tensor || (tensor.status === "pass" && tensor.setAside === 0 && !tensor.worst?.error);
  const listed = account.flatMap(({ state, what }) => (state === "unchecked" ? [] : what));
  return {
    blocks: {
      checked: inLayers.filter((id) => id.output?.rows && !isShort(id)).length,
      total: inLayers.length,
    },
    experts:
      experts.length > 0
        ? { checked: experts.filter((error) => error !== null).length, total: experts.length }
        : undefined,
    cases: {
      checked:
        digests.length > 0
          ? Math.min(pairs.length, cases.filter(({ positions }) => positions > 0).length)
          : (prompts ?? 0),
      total: golden.cases.length,
    },
    // A fault may first have to undo the gain that a block has by chance.
    smallestGain:
      (isWhole && Math.max(...all.map(({ output }) => output!.gainLimit + Math.abs(output!.gain - 1)))) || undefined,
    smallestError:
      isWhole && allInLayers.every(({ copies }) => copies) && !fixesLimits(compared.scope)
        ? floorsOf(allInLayers)
        : undefined,
    identical:
      isWhole &&
      all.every(({ arrival, output, others = {} }) => [arrival, output, ...Object.values(others)].every(isSame)) &&
      allInLayers.every(({ copies }) => !copies || copies.repeating + copies.noise === 0) &&
      [...digests, ...(compiled?.digests ?? [])].every(({ samePicks, unequal }) => samePicks && unequal.length === 0),
    gaps: [...new Set([...listed, ...beyondTheGolden(compared)])],
  };
}

function floorsOf(blocks: BlockResult[]): Coverage["smallestError"] {
  return [...groupBy(blocks, ({ site }) => (site === "attn" ? "attention" : "feed-forward"))].map(([kind, alike]) => ({
    kind,
    alone: Math.max(...alike.map(({ copies }) => copies!.floor)),
    shared: Math.max(...alike.map(({ copies }) => Math.min(copies!.floor, copies!.sharedFloor ?? Infinity))),
  }));
}

/** What these runs were never made to show. */
function beyondTheGolden({ golden, candidate, scope, digests, tokens, production }: Compared): string[] {
  const schedules = candidate.manifest?.cases.flatMap(({ schedule }) => schedule ?? []) ?? [];
  const reached = (test: (schedule: (typeof schedules)[number]) => unknown) =>
    schedules.length === 0 || schedules.some(test);
  const selections = digests.flatMap(({ ranked }) => ranked ?? []);
  const goldenBlocks = new Set(golden.blocks.map(blockName));
  const unmatched =
    scope.layers || scope.tokensOnly || golden.exported
      ? []
      : [
          ...candidate.blocks.map(blockName).filter((name) => golden.blocks.length > 0 && !goldenBlocks.has(name)),
          ...[...(candidate.tensors?.keys() ?? [])].filter((name) => !golden.tensors?.has(name)),
        ];
  const gaps = {
    [`${someOf(unmatched)}, which only the candidate holds`]: unmatched.length > 0,
    "blocks (only tokens were compared)": golden.blocks.length === 0 && tokens,
    "tokens and logprobs": golden.generations.length === 0 && digests.length + candidate.generations.length > 0,
    "what lies between blocks (norms, embedding, hand-offs)":
      digests.length > 0 && digests.every(({ levels }) => !levels.arrival),
    "the indexer's ranking (no case is longer than its top-k)": selections.length > 0 && !selections.includes(true),
    "chunked prefill": !reached(({ chunks }) => chunks.length > 1),
    "a warm prefix cache": !reached(({ cached }) => cached),
    "mixed batches": !reached(({ mixed }) => mixed),
    "production mode": !scope.layers && !production && candidate.manifest?.provenance.backend === "vllm",
    "blocks in the compiled model": production && digests.length > 0 && !candidate.compiled,
  };
  // Where nothing was batched, one gap says it all.
  const unreached = unreachedBatches(candidate);
  const batches = unreached.includes("mixed batches") ? unreached.filter((kind) => kind in gaps) : unreached;
  return [...Object.entries(gaps).flatMap(([gap, applies]) => (applies ? gap : [])), ...batches];
}
