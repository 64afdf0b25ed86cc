import pMap from "p-map";
import { blockName, sameBlock } from "../goldens/run/block-id.ts";
import type { Block, BlockId } from "../goldens/run/run.ts";
import { selectLayers } from "../goldens/run/select-layers.ts";
import type { Noise } from "../goldens/stored/manifest.ts";
import { type CasePair, pairCases } from "./align/cases.ts";
import { type InsideOptions, judgeInside } from "./inside/judge-inside.ts";
import { foldInherited } from "./judge/inherit.ts";
import { deriveLimits, type Overrides } from "./judge/limits.ts";
import { roundingNoise } from "./judge/rounding.ts";
import { makeCase, peersOf, type SampledBlock, sampleBlock } from "./judge/yardsticks.ts";
import { measureBlock } from "./measure/block.ts";
import type { BlockResult, Comparison, Finding } from "./result.ts";
import { errorByExpert, errorByPosition } from "./views.ts";
import { judgeWithWaivers, type WaiverOptions } from "./waivers/blocks.ts";
import type { Claim } from "./waivers/outcome.ts";

export interface BlockOptions extends WaiverOptions, InsideOptions {
  layers?: number[];
  /** The figures of sound controls. */
  noise?: Noise[];
}

export interface BlockComparison extends Pick<Comparison, "blocks" | "findings" | "cases"> {
  pairs: CasePair[];
  sampled: SampledBlock[];
  claims: Claim[];
  notes: string[];
}

/** Enough for the kernel to see at once that a large run is worth starting its threads for. */
const blocksAtOnce = 64;

/** Aligns, measures and judges the golden's blocks. */
export async function compareBlocks(options: BlockOptions): Promise<BlockComparison> {
  const { golden, candidate, layers, noise = [] } = options;
  const wanted = selectLayers(golden, layers);
  const held = new Set(candidate.blocks.map(blockName));
  const shared = golden.blocks.filter((id) => held.has(blockName(id)));
  const pairs = shared.length > 0 ? pairCases(golden, candidate) : [];
  const sameBanks = (candidate.manifest?.blocks ?? []).every(
    (own) => own.bank === golden.manifest?.blocks.find((other) => sameBlock(own, other))?.bank,
  );

  const samples = new Map<string, SampledBlock>();
  const sampleAll = (ids: BlockId[], trim = (block: Block) => block) =>
    pMap(
      ids.filter((id) => !samples.has(blockName(id))),
      async (id) => {
        const [ours, theirs] = await Promise.all([golden.readBlock(id), candidate.readBlock(id)]);
        samples.set(
          blockName(id),
          sampleBlock(await measureBlock(trim(ours), trim(theirs), pairs, sameBanks), pairs, options.exact ?? false),
        );
      },
      { concurrency: blocksAtOnce },
    );
  const present = wanted.filter((id) => held.has(blockName(id)));
  await sampleAll(present);
  const sampled = present.map((id) => samples.get(blockName(id))!);

  const calibration = { runs: [golden, candidate], rounding: roundingNoise(golden, candidate), controls: noise };
  const judged = [];
  for (const block of sampled) {
    const peers = peersOf(block.measure, shared);
    // Other layers are read only where they could change the verdict, so that one layer is judged as the whole run is.
    if (needsPeers(makeCase(block, [], calibration), options))
      await Promise.allSettled(peers.map((id) => sampleAll([id], withoutArrivals)));
    judged.push(
      await judgeWithWaivers(
        makeCase(
          block,
          peers.flatMap((id) => samples.get(blockName(id)) ?? []),
          calibration,
        ),
        options,
      ),
    );
  }

  const notes = await judgeInside(judged, sampled, pairs, options);
  const lengths = caseLengths(sampled, pairs);
  const results = new Map(
    foldInherited(judged).map(({ result, findings }, at): [string, { result: BlockResult; findings: Finding[] }] => {
      const { output, measure } = sampled[at]!;
      const views = {
        byPosition: errorByPosition(output, lengths),
        byExpert: errorByExpert(output, measure.facts.golden?.experts),
      };
      return [blockName(result), { result: { ...result, ...views }, findings }];
    }),
  );
  return {
    blocks: wanted.map((id) => results.get(blockName(id))?.result ?? { ...id, status: "missing", pinned: false }),
    findings: [...results.values()].flatMap(({ findings }) => findings),
    cases: pairs.map(({ name }, at) => ({ name, positions: lengths[at]! })),
    pairs,
    sampled,
    notes,
    claims: judged.flatMap(({ claims }) => claims),
  };
}

/** Peers say only how large an output's error may be. */
function withoutArrivals(block: Block): Block {
  return { ...block, rows: { ...block.rows, arrival: undefined, arrivalSketch: undefined } };
}

function needsPeers({ output: { yardsticks }, measure }: ReturnType<typeof makeCase>, overrides: Overrides): boolean {
  const { formats, own } = yardsticks;
  const { safe, fixed } = deriveLimits(yardsticks, overrides);
  const manySwaps = !formats.known && (measure.choices?.share.some((share) => share > 0) ?? false);
  return !fixed && formats.kernels !== formats.rows && (own.worst > safe || manySwaps);
}

function caseLengths(sampled: SampledBlock[], pairs: CasePair[]): number[] {
  const lengths = pairs.map(() => 0);
  for (const { output } of sampled)
    for (let row = 0; row < output.case.length; row++)
      lengths[output.case[row]!] = Math.max(lengths[output.case[row]!]!, output.position[row]! + 1);
  return lengths;
}
