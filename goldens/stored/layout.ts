import type { BlockId } from "../run/run.ts";

export const tokensFile = "tokens.safetensors";

export const blockFileName = /^(head|layer-\d{3})\.safetensors$/;

export function blockFile({ layer, site }: BlockId): string {
  return site === "head" ? "head.safetensors" : `layer-${String(layer).padStart(3, "0")}.safetensors`;
}

export const copiesName = (site: string): string => `${site}/copies`;

/** Beside each tensor of rows lies one with this suffix, which holds their keys. */
export const keysSuffix = ".rows";
