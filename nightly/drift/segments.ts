import { instantiate } from "../../harness/wasm.ts";

/** Points `from` up to `to`, as a level or a straight line with these values at its first and last point. */
export interface Segment {
  from: number;
  to: number;
  first: number;
  last: number;
}

/** How much squared error a new segment, and a slope, must each remove. */
export interface Penalties {
  segment: number;
  slope: number;
}

/** The exports of `assembly/segments.ts`. */
interface Exports {
  memory: { buffer: ArrayBuffer };
  reserve(length: number): number;
  fit(length: number, segmentPenalty: number, slopePenalty: number): void;
}

let wasm: Exports | undefined;
let room = new Float64Array(0);
const found: Segment[] = [];

/** The split of two or more values into levels and lines with the least penalised squared error. */
export function fitSegments(values: Float64Array, penalties: Penalties): Segment[] {
  wasm ??= instantiate<Exports>("dist/drift.wasm", {
    segments: {
      onSegment: (from: number, to: number, first: number, last: number) => found.push({ from, to, first, last }),
    },
  });
  if (room.length < values.length) {
    const address = wasm.reserve(2 * values.length);
    room = new Float64Array(wasm.memory.buffer, address, 2 * values.length);
  }
  room.set(values);
  wasm.fit(values.length, penalties.segment, penalties.slope);
  return found.splice(0).reverse();
}
