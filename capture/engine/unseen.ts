import type { BlockFacts, Manifest } from "../../goldens/run-folder/manifest.ts";
import type { ModelShape } from "./describe.ts";

/**
 * What the model's config promises and the probe did not find, as when an engine has renamed an attribute.
 * Without this, the check of that part would simply not be made.
 */
export function unseenParts(shape: ModelShape, blocks: BlockFacts[]): Manifest["unseen"] {
  const { layers, indexTopk, mla } = shape;
  // Among a few layers there may rightly be none of a kind.
  const isWhole = new Set(blocks.filter(({ site }) => site !== "head").map(({ layer }) => layer)).size >= layers;
  const lacking = {
    selection: isWhole && indexTopk && blocks.every(({ indexerLayer }) => indexerLayer === undefined),
    routing: blocks.some(({ site, experts }) => site === "moe" && !experts),
    inside: mla && blocks.some(({ inside, deep }) => deep && !inside),
  };
  const parts = (["selection", "routing", "inside"] as const).filter((part) => lacking[part]);
  return parts.length > 0 ? parts : undefined;
}
