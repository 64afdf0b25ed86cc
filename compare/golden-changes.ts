import { blockName } from "../goldens/run/block-id.ts";
import type { BlockId } from "../goldens/run/run.ts";
import type { Manifest } from "../goldens/run-folder/manifest.ts";
import { count } from "../harness/format.ts";
import { listBlocks } from "./list-blocks.ts";

/** How a new golden differs from an old one in what it covers, a sentence each. Losses come first. */
export function coverageChanges(old: Manifest, next: Manifest): string[] {
  const blocks = (own: BlockId[], other: BlockId[]) => {
    const held = new Set(other.map(blockName));
    return listBlocks(own.filter((block) => !held.has(blockName(block))));
  };
  const cases = (own: Manifest, other: Manifest) => {
    const held = new Set(other.cases.map(describeCase));
    return own.cases
      .map(describeCase)
      .filter((text) => !held.has(text))
      .join(", ");
  };
  const [oldControls, newControls] = [old.controls.length, next.controls.length];
  return Object.entries({
    "is of another model": old.model !== next.model && `${next.model}, not ${old.model}`,
    "drops blocks": blocks(old.blocks, next.blocks),
    "drops cases": cases(old, next),
    "adds blocks": blocks(next.blocks, old.blocks),
    "adds cases": cases(next, old),
    "has other controls": oldControls !== newControls && `${newControls}, not ${oldControls}`,
  }).flatMap(([change, detail]) => (detail ? `it ${change}: ${detail}` : []));
}

function describeCase({ name, promptLength, steps }: Manifest["cases"][number]): string {
  return `"${name}" (${count(promptLength, "token")}, ${count(steps, "step")})`;
}
