import type { BlockId } from "../goldens/run/run.ts";
import { numbered } from "../harness/format.ts";

/** Such as "attn of layers 0-15 and moe of layer 3". */
export function listBlocks(blocks: readonly BlockId[]): string {
  const parts = [...new Set(blocks.map(({ site }) => site))].map((site) => {
    const layers = blocks.filter((block) => block.site === site).map(({ layer }) => layer);
    return site === "head" ? "the head" : `${site} of ${numbered("layer", layers)}`;
  });
  return parts.join(parts.length > 2 ? "; " : " and ");
}
