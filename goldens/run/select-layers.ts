import { GoldensError } from "../../harness/errors.ts";
import { numbered, ranges } from "../../harness/format.ts";
import { byDepth } from "./block-id.ts";
import type { BlockId, Run } from "./run.ts";

/** A run's blocks in these layers, or all of them, in the order of a forward pass. */
export function selectLayers({ blocks, location }: Run, layers: readonly number[] | undefined): BlockId[] {
  if (!layers) return blocks.toSorted(byDepth);
  const inLayers = blocks.filter(({ site }) => site !== "head");
  const held = new Set(inLayers.map(({ layer }) => layer));
  const missing = layers.filter((layer) => !held.has(layer));
  if (missing.length > 0)
    throw new GoldensError(
      `layer ${ranges(missing)} is not in ${location} (it has ${held.size > 0 ? numbered("layer", held) : "no layers"})`,
    );
  return inLayers.filter(({ layer }) => layers.includes(layer)).sort(byDepth);
}
