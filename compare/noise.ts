import { sameBlock } from "../goldens/run/block-id.ts";
import type { BlockId, Run } from "../goldens/run/run.ts";
import type { Noise } from "../goldens/run-folder/manifest.ts";
import type { Scope } from "./account/entry.ts";
import { compareBlocks } from "./compare-blocks.ts";
import { compareGenerations } from "./compare-generations.ts";

/** How far a run that should be healthy is from its golden, and where it fails the limits that need no control. */
export async function measureNoise(
  name: string,
  golden: Run,
  candidate: Run,
  scope: Pick<Scope, "layers" | "tokensOnly"> = {},
): Promise<Noise> {
  const { digests, findings, undeclared } = await compareBlocks({ golden, candidate, ...scope });
  const isFaulty = (id: BlockId) =>
    Boolean(undeclared) || findings.some(({ verdict, block }) => verdict === "fail" && block && sameBlock(block, id));
  return {
    name,
    blocks: digests.map(({ levels }) => ({ ...levels, faulty: isFaulty(levels) || undefined })),
    tokens: scope.layers ? undefined : compareGenerations({ golden, candidate }, candidate.generations)?.noise,
  };
}
