import { siteName } from "../goldens/run/block-id.ts";
import type { BlockId } from "../goldens/run/run.ts";
import { numbered } from "../harness/format.ts";
import { groupBy } from "../harness/group.ts";

/** Such as "attn of layers 0-15 and moe of layer 3". */
export function listBlocks(blocks: readonly BlockId[]): string {
  const layersOf = (alike: BlockId[]) => alike.map(({ layer }) => layer);
  const parts = [...groupBy(blocks, siteName)].map(([site, alike]) =>
    site === "head" ? "the head" : `${site} of ${numbered("layer", layersOf(alike))}`,
  );
  return parts.join(parts.length > 2 ? "; " : " and ");
}
