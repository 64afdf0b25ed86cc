import type { BlockId } from "./run.ts";

/** The id alone, of anything that has one. */
export function idOf({ layer, site, nth }: BlockId): BlockId {
  return nth ? { layer, site, nth } : { layer, site };
}

/** What tells a block from the others of its layer, such as "attn" or "attn2". */
export function siteName({ site, nth }: Omit<BlockId, "layer">): string {
  return `${site}${nth ?? ""}`;
}

/** How reports name a block. It also serves as its key. */
export function blockName(id: BlockId): string {
  return id.site === "head" ? "the head" : `layer ${id.layer} ${siteName(id)}`;
}

const siteOrder = { attn: 0, mlp: 1, moe: 2, head: 3 };

/** The order in which a forward pass reaches blocks. */
export function byDepth(a: BlockId, b: BlockId): number {
  return a.layer - b.layer || (a.nth ?? 1) - (b.nth ?? 1) || siteOrder[a.site] - siteOrder[b.site];
}

export function sameBlock(a: BlockId, b: BlockId): boolean {
  return a.layer === b.layer && a.site === b.site && a.nth === b.nth;
}
