import { sameBlock } from "../goldens/run/block-id.ts";
import type { Manifest } from "../goldens/run-folder/manifest.ts";
import { count } from "../harness/format.ts";
import { listBlocks } from "./list-blocks.ts";

/** How a new golden differs from an old one in what it covers, a sentence each. Losses come first. */
export function coverageChanges(old: Manifest, next: Manifest): string[] {
  const blocks = (own: Manifest, other: Manifest) =>
    listBlocks(own.blocks.filter((block) => !other.blocks.some((held) => sameBlock(held, block))));
  const cases = (own: Manifest, other: Manifest) => {
    const [ours, held] = [own.cases.map(describeCase), new Set(other.cases.map(describeCase))];
    return ours.filter((text) => !held.has(text)).join(", ");
  };
  const [oldControls, newControls] = [old.controls.length, next.controls.length];
  return Object.entries({
    "is of another model": old.model !== next.model && `${next.model}, not ${old.model}`,
    "drops blocks": blocks(old, next),
    "drops cases": cases(old, next),
    "adds blocks": blocks(next, old),
    "adds cases": cases(next, old),
    "has other controls": oldControls !== newControls && `${newControls}, not ${oldControls}`,
  }).flatMap(([change, detail]) => (detail ? `it ${change}: ${detail}` : []));
}

function describeCase({ name, promptLength, steps }: Manifest["cases"][number]): string {
  return `"${name}" (${count(promptLength, "token")}, ${count(steps, "step")})`;
}
