import { blockName } from "../goldens/run/block-id.ts";
import type { Block, BlockId, Run } from "../goldens/run/run.ts";
import type { CasePair } from "./align/cases.ts";
import { asPeer, type Peer, type SampledBlock, sampleBlock } from "./judge/yardsticks.ts";
import { measureBlock } from "./measure/block.ts";

export interface BlockSampler {
  isAsked(id: BlockId): boolean;
  /** Hands over a block that was asked for, once, and lets go of its rows. */
  take(id: BlockId): Promise<SampledBlock>;
  /** Nothing where the block is no yardstick. */
  peer(id: BlockId): Promise<Peer | undefined>;
}

/** Measures each block once, when it is first needed for itself or as a peer. */
export function blockSampler(
  { golden, candidate, exact = false }: { golden: Run; candidate: Run; exact?: boolean },
  cases: CasePair[],
  asked: BlockId[],
): BlockSampler {
  const banks = new Map(golden.manifest?.blocks.map((facts) => [blockName(facts), facts.bank]));
  const sameBanks = (candidate.manifest?.blocks ?? []).every((facts) => facts.bank === banks.get(blockName(facts)));
  const askedNames = new Set(asked.map(blockName));
  const isAsked = (id: BlockId) => askedNames.has(blockName(id));
  const waiting = new Map<string, Promise<SampledBlock>>();
  const peers = new Map<string, Promise<Peer | undefined>>();

  const sample = async (id: BlockId) => {
    const read = async (run: Run) => (isAsked(id) ? run.readBlock(id) : withoutArrivals(await run.readBlock(id)));
    const [ours, theirs] = await Promise.all([read(golden), read(candidate)]);
    return sampleBlock(await measureBlock(ours, theirs, cases, sameBanks), cases, [golden, candidate], exact);
  };
  const peer = (id: BlockId) => {
    const name = blockName(id);
    if (!peers.has(name)) {
      const sampled = sample(id);
      if (isAsked(id)) waiting.set(name, sampled);
      peers.set(name, sampled.then(asPeer));
    }
    return peers.get(name)!;
  };
  const take = (id: BlockId) => {
    // An error comes out once, through the block itself.
    peer(id).catch(() => {});
    const sampled = waiting.get(blockName(id))!;
    waiting.delete(blockName(id));
    return sampled;
  };
  return { isAsked, take, peer };
}

/** Peers say only how large an output's error may be. */
function withoutArrivals(block: Block): Block {
  return { ...block, rows: { ...block.rows, arrival: undefined, arrivalSketch: undefined } };
}
