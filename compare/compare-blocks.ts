import pMap from "p-map";
import { blockName } from "../goldens/run/block-id.ts";
import type { BlockId } from "../goldens/run/run.ts";
import { selectLayers } from "../goldens/run/select-layers.ts";
import type { Noise } from "../goldens/stored/manifest.ts";
import { type CasePair, pairCases } from "./align/cases.ts";
import { caseLengths } from "./align/keys.ts";
import { regroup } from "./align/regroup.ts";
import { type BlockDigest, digestOf } from "./block-digest.ts";
import { blockSampler } from "./block-sampler.ts";
import { type CopyComparison, compareCopies } from "./compare-copies.ts";
import { type InsideOptions, judgeInside } from "./inside/judge-inside.ts";
import { foldInherited } from "./judge/inherit.ts";
import { deriveLimits, type Overrides } from "./judge/limits.ts";
import { roundingNoise } from "./judge/rounding.ts";
import { makeCase, peersOf } from "./judge/yardsticks.ts";
import type { BlockResult, Comparison } from "./result.ts";
import { errorByPosition } from "./views.ts";
import { judgeWithWaivers, type WaiverOptions } from "./waivers/blocks.ts";
import type { Claim } from "./waivers/outcome.ts";

export interface BlockOptions extends WaiverOptions, InsideOptions {
  layers?: number[];
  cases?: string[];
  /** Judges no block. */
  tokensOnly?: boolean;
  /** The figures of sound controls. */
  noise?: Noise[];
}

export interface BlockComparison extends Pick<Comparison, "blocks" | "findings" | "cases"> {
  pairs: CasePair[];
  digests: BlockDigest[];
  claims: Claim[];
  notes: string[];
  undeclared?: CopyComparison["undeclared"];
}

/** Enough to keep the kernel's threads busy. Only these, and the peers just ahead of them, have their rows in memory. */
const blocksAtOnce = 16;

/** Aligns, measures and judges the golden's blocks. */
export async function compareBlocks(given: BlockOptions): Promise<BlockComparison> {
  const { golden, layers, noise = [] } = given;
  const wanted = given.tokensOnly ? [] : selectLayers(golden, layers);
  const held = new Set(given.candidate.blocks.map(blockName));
  const isHeld = (id: BlockId) => held.has(blockName(id));
  const [shared, present] = [golden.blocks.filter(isHeld), wanted.filter(isHeld)];
  const { judged: copies, candidate, undeclared } = await compareCopies(golden, given.candidate, present);
  const options = { ...given, candidate };
  const paired = await regroup(golden, candidate, present.length > 0 ? pairCases(golden, candidate) : [], present);
  const pairs = paired.pairs.filter(({ name }) => options.cases?.includes(name) ?? true);
  const sampler = blockSampler({ ...options, candidate: paired.candidate }, pairs, present);
  const calibration = {
    runs: [golden, candidate],
    rounding: roundingNoise(golden, candidate),
    controls: noise,
    copies,
  };

  const judgeOne = async (id: BlockId) => {
    // A block with copies takes no limit from its peers, which only show whether a wild row is rare.
    const nearby = peersOf(id, copies.has(blockName(id)) ? present : shared);
    const [block, ...asked] = await Promise.all([
      sampler.take(id),
      ...nearby.filter(sampler.isAsked).map(sampler.peer),
    ]);
    // Other layers are read only where they could change the verdict, so that one layer is judged as the whole run is.
    const further = nearby.filter((peer) => !sampler.isAsked(peer));
    const needed = further.length > 0 && needsPeers(makeCase(block, [], calibration), options) ? further : [];
    const peers = [...asked, ...(await Promise.all(needed.map(sampler.peer)))].flatMap((peer) => peer ?? []);
    return { ...(await judgeWithWaivers(makeCase(block, peers, calibration), options)), digest: digestOf(block) };
  };
  const judged = await pMap(present, judgeOne, { concurrency: blocksAtOnce });
  const digests = judged.map(({ digest }) => digest);

  const notes = [...paired.notes, ...(await judgeInside(judged, digests, pairs, options))];
  const lengths = caseLengths(
    digests.map(({ shown }) => shown),
    pairs.length,
  );
  const folded = foldInherited(judged);
  const results = new Map(
    folded.map(({ result }, at): [string, BlockResult] => {
      const { shown, byExpert } = digests[at]!;
      return [blockName(result), { ...result, byPosition: errorByPosition(shown, lengths), byExpert }];
    }),
  );
  return {
    blocks: wanted.map((id) => results.get(blockName(id)) ?? { ...id, status: "missing", pinned: false }),
    findings: folded.flatMap(({ findings }) => findings),
    cases: pairs.map(({ name }, at) => ({ name, positions: lengths[at]! })),
    pairs: pairs.filter(({ again }) => !again),
    digests,
    notes,
    undeclared,
    claims: judged.flatMap(({ claims }) => claims),
  };
}

function needsPeers({ output: { yardsticks }, measure }: ReturnType<typeof makeCase>, overrides: Overrides): boolean {
  const { formats, own } = yardsticks;
  const { safe, row, rareRow, fixed } = deriveLimits(yardsticks, overrides);
  const swaps = measure.choices?.share.some((share) => share > 0) ?? false;
  const mayBeCoarse =
    formats.kernels !== formats.rows && (Math.max(own.worst, own.typical) > safe || (swaps && !formats.known));
  const mayBeRare = own.worst > row.value && own.worst <= rareRow;
  return (swaps && measure.site !== "attn") || (!fixed && (mayBeCoarse || mayBeRare));
}
