import pMap from "p-map";
import { blockName, sameBlock } from "../goldens/run/block-id.ts";
import type { BlockId, Run } from "../goldens/run/run.ts";
import { selectLayers } from "../goldens/run/select-layers.ts";
import type { Noise } from "../goldens/run-folder/manifest.ts";
import { pairCases } from "./align/cases.ts";
import { caseLengths } from "./align/keys.ts";
import { regroup } from "./align/regroup.ts";
import { type InsideOptions, judgeInside } from "./attention/judge-inside.ts";
import { readCacheAlike } from "./attention/paths.ts";
import { acrossLayers } from "./judge/across-layers.ts";
import type { CheckedBlock } from "./judge/alarm.ts";
import { caseOf, nearestTo } from "./judge/basis.ts";
import { checkBlock } from "./judge/block.ts";
import { checkCopies, undeclaredNoise } from "./judge/copy-checks.ts";
import { declaring } from "./judge/declare.ts";
import { fixesLimits } from "./judge/limits.ts";
import { roundingNoise } from "./judge/rounding.ts";
import { settleBlocks } from "./judge/settle.ts";
import { measureBlock } from "./measure/block.ts";
import type { BlockResult } from "./result.ts";
import { errorByPosition } from "./views.ts";
import { type WaiverOptions, waiveCopies, waiveRows } from "./waivers/blocks.ts";

export interface BlockOptions extends WaiverOptions, InsideOptions {
  layers?: number[];
  cases?: string[];
  /** Judges no block. */
  tokensOnly?: boolean;
  /** The figures of sound controls. */
  noise?: Noise[];
}

export type BlockComparison = Awaited<ReturnType<typeof compareBlocks>>;

/** Enough to keep the kernel's threads busy. Only these have their rows in memory. */
const blocksAtOnce = 16;

/** Aligns, measures and judges the golden's blocks. */
export async function compareBlocks(options: BlockOptions) {
  const { golden, candidate, layers, noise: controls = [], exact } = options;
  const wanted = options.tokensOnly ? [] : selectLayers(golden, layers);
  const held = new Set(candidate.blocks.map(blockName));
  const isHeld = (id: BlockId) => held.has(blockName(id));
  const present = wanted.filter(isHeld);
  const paired = await regroup(golden, candidate, present.length > 0 ? pairCases(golden, candidate) : [], present);
  const cases = paired.pairs.filter(({ name }) => options.cases?.includes(name) ?? true);
  const runs: [Run, Run] = [golden, candidate];
  const needsPaths = options.deep !== false && present.some(({ site }) => site === "attn");
  const cacheAlike = needsPaths && (await readCacheAlike(golden, candidate, cases));
  const setting = { runs, cases, cacheAlike, rounding: roundingNoise(golden, candidate), controls, exact };

  // Each block by itself. Its limits are final here, whatever other layers show.
  const check = async (id: BlockId, waivers = options.waivers) => {
    const tensors = caseOf(await measureBlock(golden, paired.candidate, id, cases), setting);
    const block = await checkBlock(tensors, options);
    return { block, claims: await waiveRows(block, tensors, { ...options, waivers }) };
  };
  const checked = await pMap(present, (id) => check(id), { concurrency: blocksAtOnce });
  const blocks = checked.map(({ block }) => block);

  // Then the layers together.
  const unasked = layers ? layersToConsult(blocks, golden.blocks.filter(isHeld)) : [];
  const consulted = await pMap(unasked, async (id) => (await check(id, [])).block, { concurrency: blocksAtOnce });
  const measured = [...blocks, ...consulted];
  const undeclared = undeclaredNoise(blocks, runs);
  for (const block of blocks) block.alarms = acrossLayers(block, nearestTo(block, measured), undeclared);
  if (!fixesLimits(options)) checkCopies(blocks);
  const claims = checked.flatMap(({ block, claims }) => [...claims, ...waiveCopies(block, options)]);
  // With that declared, a fault amid such noise is still found.
  const assumed = declaring(candidate, undeclared && [undeclared.part]);
  const notes = [...paired.notes, ...(await judgeInside(blocks, cases, { ...options, candidate: assumed }))];

  const settled = settleBlocks(blocks, measured, exact);
  const lengths = caseLengths(
    blocks.map(({ shown }) => shown),
    cases.length,
  );
  const results = new Map(
    settled.map(({ result }, at): [string, BlockResult] => {
      const { shown, byExpert } = blocks[at]!;
      return [blockName(result), { ...result, byPosition: errorByPosition(shown, lengths), byExpert }];
    }),
  );
  return {
    blocks: wanted.map((id): BlockResult => results.get(blockName(id)) ?? { ...id, status: "missing", pinned: false }),
    findings: settled.flatMap(({ findings }) => findings),
    cases: cases.map(({ name }, at) => ({ name, positions: lengths[at]! })),
    pairs: cases.filter(({ again }) => !again),
    digests: blocks,
    notes,
    undeclared,
    assumed,
    claims,
  };
}

/** With no copies, only nearby layers can show that noise does not explain a difference. So they are read too. */
function layersToConsult(asked: CheckedBlock[], all: BlockId[]): BlockId[] {
  const inQuestion = asked.filter(({ copied, alarms, rerouted }) => !copied && (alarms.length > 0 || rerouted));
  const nearby = new Set(inQuestion.flatMap((block) => nearestTo(block, all)));
  return [...nearby].filter((id) => !asked.some((block) => sameBlock(block, id)));
}
