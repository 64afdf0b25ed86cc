import { sliceRows, type Tensor } from "../tensor/tensor.ts";
import { decodeCache } from "./decode.ts";
import { type CacheLayout, packedLayouts } from "./layouts.ts";

/** One case's cache, by logical position. Pages are decoded once, and only as far as they are asked for. */
export function pagedCache(layout: CacheLayout, pages: Tensor, scale?: number) {
  const [count = 0, pageSize = 1] = pages.shape;
  const rows: Float32Array[] = [];
  return {
    pageSize,
    /** How many values share a scale. */
    tile: layout === "plain" ? undefined : packedLayouts[layout].tile,
    /** One array per position, up to `length`. */
    async read(length: number) {
      const [from, to] = [rows.length / pageSize, Math.min(count, Math.ceil(length / pageSize))];
      if (to > from) {
        const values = await decodeCache(layout, sliceRows(pages, from, to), scale);
        const width = values.length / ((to - from) * pageSize);
        for (let at = 0; at < values.length; at += width) rows.push(values.subarray(at, at + width));
      }
      return rows.slice(0, length);
    },
  };
}
