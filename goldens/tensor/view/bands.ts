import { type Loops, makeLoops } from "../loops.ts";
import type { TensorSource } from "../tensor.ts";
import { gather } from "./gather.ts";
import { type Box, freeRead } from "./tiles.ts";

/** A stretch of a view's values, in row-major order. */
interface Band {
  whole: Box;
  start: number;
  bytes: Uint8Array;
  loops: Loops;
}

const [smallestBand, largestBand] = [2 ** 20, 2 ** 25];
const mostBands = 4;
/** The latest first. A band is out of the list while it is filled, so that no other read takes its memory. */
const bands: Band[] = [];

/** A few rows of a transposed matrix lie a few bytes in each column, so a band has enough to make each read worthwhile. */
function bandBytes({ axes }: Box): number {
  const sizes = axes.map(({ size, from, to }) => {
    const wanted = Math.max(smallestBand, from > 0 ? Math.min(size, (2 * freeRead) / from) * to : 0);
    if (to > wanted || to > largestBand) return 0;
    return Math.floor(Math.min(wanted, largestBand) / to) * to;
  });
  return Math.max(...sizes);
}

/** Reads the `length` bytes of a box that is not row-major as if it were. */
export function rearranged(source: TensorSource, whole: Box, item: number, length: number): TensorSource {
  const size = bandBytes(whole);
  return async (start, end, result = Buffer.allocUnsafeSlow(end - start)) => {
    for (let first = start - (start % size); first < end; first += size) {
      const own = bands.findIndex((band) => band.whole === whole);
      let [band] = bands.splice(own < 0 ? mostBands - 1 : own, 1);
      if (band?.whole !== whole || band.start !== first) {
        const loops = band?.loops ?? makeLoops();
        const bytes = await gather(loops, source, whole, item, [first, Math.min(length, first + size)]);
        band = { whole, start: first, bytes, loops };
      }
      result.set(band.bytes.subarray(Math.max(0, start - first), end - first), Math.max(0, first - start));
      if (bands.unshift(band) > mostBands) bands.pop();
    }
    return result;
  };
}
