import type { BlockId } from "./run.ts";

/** How reports name a block. It also serves as its key. */
export function blockName({ layer, site }: BlockId): string {
  return site === "head" ? "the head" : `layer ${layer} ${site}`;
}

/** The order in which a forward pass reaches blocks. */
export function byDepth(a: BlockId, b: BlockId): number {
  return a.layer - b.layer || Number(a.site !== "attn") - Number(b.site !== "attn");
}

export function sameBlock(a: BlockId, b: BlockId): boolean {
  return a.layer === b.layer && a.site === b.site;
}
