import { GoldensError } from "../../harness/errors.ts";
import { decodeValues } from "../tensor/decode.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { readBytes, readNative } from "../tensor/values.ts";
import { type CacheLayout, type PackedLayout, packedLayouts } from "./layouts.ts";

const codeValues = decodeValues(
  "F8_E4M3",
  Uint8Array.from({ length: 256 }, (_, code) => code),
);

/**
 * The values in cache pages of shape `[pages, tokens, width]`, token after token, as torch gives them in float32.
 * `scale` is the one that a plain fp8 cache has for all its values.
 */
export async function decodeCache(layout: CacheLayout, pages: Tensor, scale = 1): Promise<Float32Array> {
  if (layout === "plain") {
    const values = new Float32Array(await readNative(pages));
    return scale === 1 ? values : values.map((value) => value * Math.fround(scale));
  }
  const packed: PackedLayout = packedLayouts[layout];
  const [count = 0, tokens = 0, width] = pages.shape;
  if (pages.dtype !== "U8" || pages.shape.length !== 3 || width !== packed.bytes)
    throw new GoldensError(
      `pages of ${layout} are bytes of shape [pages, tokens, ${packed.bytes}], not ${pages.dtype} [${pages.shape.join(", ")}]`,
    );
  const bytes = await readBytes(pages);
  const pageValues = tokens * (packed.codes + packed.rope);
  const values = new Float32Array(count * pageValues);
  for (let page = 0; page < count; page++)
    decodePage(packed, bytes.subarray(page * tokens * width), tokens, values.subarray(page * pageValues));
  return values;
}

function decodePage(layout: PackedLayout, bytes: Uint8Array, tokens: number, values: Float32Array): void {
  const { codes, tile, rope } = layout;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const bits = new Uint32Array(values.buffer, values.byteOffset, values.length);
  for (let token = 0, to = 0; token < tokens; token++) {
    const at = layout.locate(token, tokens);
    for (let first = 0; first < codes; first += tile) {
      const scale = layout.scale(view, at.scales, first / tile);
      for (let code = first; code < first + tile; code++) values[to++] = codeValues[bytes[at.codes + code]!]! * scale;
    }
    for (let value = 0; value < rope; value++) bits[to++] = view.getUint16(at.rope + 2 * value, true) << 16;
  }
}
