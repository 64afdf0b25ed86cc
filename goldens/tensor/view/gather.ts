import { growMemory } from "../../../harness/wasm.ts";
import { readInto, withDescriptor } from "../file.ts";
import type { Loops } from "../loops.ts";
import type { TensorSource } from "../tensor.ts";
import { type Axis, type Box, planTiles, type Tile, tileBytes } from "./tiles.ts";

/** The last axis makes the columns of a matrix. Its rows are the axis that is dense in the tile, or else the longest. */
function place(loops: Loops, { to, axes }: Tile, item: number): void {
  const columns = axes.at(-1)!;
  const merit = ({ size, from }: Axis) => (from === item && size >= 16 ? Number.MAX_VALUE : size);
  const [rows = { size: 1, from: 0, to: 0 }, ...others] = axes.slice(0, -1).sort((a, b) => merit(b) - merit(a));
  const copy = (from: number, to: number, depth: number) => {
    const axis = others[depth];
    if (!axis) loops.copyMatrix(item, from, to, rows.size, columns.size, rows.from, columns.from, rows.to);
    else
      for (let index = 0; index < axis.size; index++) copy(from + index * axis.from, to + index * axis.to, depth + 1);
  };
  copy(0, tileBytes + to, 0);
}

/** Bytes `start` up to `end` of a box's values in row-major order. They lie in the instance's memory, after a tile. */
export async function gather(
  loops: Loops,
  source: TensorSource,
  whole: Box,
  item: number,
  [start, end]: [number, number],
): Promise<Uint8Array> {
  const memory = new Uint8Array(growMemory(loops.memory, tileBytes + end - start));
  const tiles = planTiles(whole, item, start, end);
  if (typeof source === "function")
    for (const tile of tiles) {
      for (const [run, from] of tile.runs.entries())
        memory.set(await source(from, from + tile.runBytes), run * tile.pitch);
      place(loops, tile, item);
    }
  else
    withDescriptor(source.path, (descriptor) => {
      for (const tile of tiles) {
        const { runs, runBytes, pitch } = tile;
        for (let run = 0; run < runs.length; run++)
          readInto(descriptor, memory, source.offset + runs[run]!, run * pitch, runBytes);
        place(loops, tile, item);
      }
    });
  return memory.subarray(tileBytes, tileBytes + end - start);
}
