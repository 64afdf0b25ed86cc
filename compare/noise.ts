import type { Run } from "../goldens/run/run.ts";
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
  const failed = findings.filter(({ verdict }) => verdict === "fail").map(({ block }) => block);
  return {
    name,
    blocks: digests.map(({ levels }) => ({
      ...levels,
      faulty:
        Boolean(undeclared) ||
        failed.some((block) => block?.layer === levels.layer && block.site === levels.site) ||
        undefined,
    })),
    tokens: scope.layers ? undefined : compareGenerations({ golden, candidate }, candidate.generations)?.noise,
  };
}
