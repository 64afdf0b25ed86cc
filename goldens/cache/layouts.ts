/** A cache whose tokens are e4m3 codes with one scale per tile, then bfloat16 rope values. */
export interface PackedLayout {
  /** Per token. */
  bytes: number;
  codes: number;
  tile: number;
  rope: number;
  /** Where a token's parts start in a page of `tokens`. */
  locate(token: number, tokens: number): { codes: number; scales: number; rope: number };
  scale(page: DataView, scales: number, tile: number): number;
}

const float32Scale: PackedLayout["scale"] = (page, scales, tile) => page.getFloat32(scales + 4 * tile, true);

const exponentScale: PackedLayout["scale"] = (page, scales, tile) => {
  const exponent = page.getUint8(scales + tile);
  return exponent === 255 ? Number.NaN : 2 ** (exponent - 127);
};

/** On SM100, vLLM 0.36 writes one ue8m0 byte four times. From 0x60 on, that is no float32 that a scale could be. */
const indexerScale: PackedLayout["scale"] = (page, scales, tile) => {
  const byte = page.getUint8(scales);
  const isExponent = byte >= 0x60 && page.getUint32(scales) === byte * 0x01010101;
  return isExponent ? exponentScale(page, scales, tile) : float32Scale(page, scales, tile);
};

export const packedLayouts = {
  fp8_ds_mla: {
    bytes: 656,
    codes: 512,
    tile: 128,
    rope: 64,
    locate: (token) => ({ codes: 656 * token, scales: 656 * token + 512, rope: 656 * token + 528 }),
    scale: float32Scale,
  },
  // vLLM calls this one fp8_ds_mla too. In it and in the indexer's, a page's scales follow all of its tokens.
  deepseek_v4: {
    bytes: 584,
    codes: 448,
    tile: 64,
    rope: 64,
    locate: (token, tokens) => ({ codes: 576 * token, scales: 576 * tokens + 8 * token, rope: 576 * token + 448 }),
    scale: exponentScale,
  },
  indexer: {
    bytes: 132,
    codes: 128,
    tile: 128,
    rope: 0,
    locate: (token, tokens) => ({ codes: 128 * token, scales: 128 * tokens + 4 * token, rope: 0 }),
    scale: indexerScale,
  },
} satisfies Record<string, PackedLayout>;

/** `plain` holds values of the tensor's own type. */
export type CacheLayout = "plain" | keyof typeof packedLayouts;

export const cacheLayouts = ["plain", ...Object.keys(packedLayouts)] as CacheLayout[];
