import { isDeepStrictEqual } from "node:util";
import { idOf, sameBlock } from "../run/block-id.ts";
import type { BlockId, Run } from "../run/run.ts";
import type { Manifest } from "../run-folder/manifest.ts";
import { schedulesOf } from "./batches.ts";
import type { Export } from "./export.ts";

/** Whether an export with `--like` that run differs from one without. */
export function isUnlike(golden: Run, like: Run, ids: BlockId[]): boolean {
  if (!golden.manifest || !like.manifest) return false;
  const facts = (run: Run) => [
    formatsIn(run.manifest!, ids),
    schedulesOf(golden, run).map(({ schedule }) => [schedule?.chunks, schedule?.cached, schedule?.spans]),
  ];
  return !isDeepStrictEqual(facts(golden), facts(like));
}

export function formatsIn({ precision, blocks }: Manifest, ids: BlockId[]): Export["port"] {
  const own = blocks.filter((facts) => ids.some((id) => sameBlock(id, facts)));
  return {
    precision,
    blocks: own.map((facts) => ({ ...idOf(facts), binaryScales: facts.binaryScales, plainScales: facts.plainScales })),
  };
}
