import { siteName } from "../run/block-id.ts";
import type { BlockId } from "../run/run.ts";

export const tokensFile = "tokens.safetensors";

export const blockFileName = /^(head|layer-\d{3})\.safetensors$/;

export function blockFile({ layer, site }: BlockId): string {
  return site === "head" ? "head.safetensors" : `layer-${String(layer).padStart(3, "0")}.safetensors`;
}

/** A replay in production mode holds each block twice: from the eager engine, and from the compiled one. */
export type StoredBlock = BlockId & { compiled?: boolean };

/** A tensor's name within its layer's file. */
export function storedName(block: StoredBlock, role: string): string {
  return `${block.compiled ? "compiled/" : ""}${siteName(block)}/${role}`;
}

/** Beside each tensor of rows lies one with this suffix, which holds their keys. */
export const keysSuffix = ".rows";
