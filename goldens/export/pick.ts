import type { Rows } from "../run/run.ts";
import { concatRows } from "../tensor/concat.ts";
import { rowWidth, sliceRows, type Tensor } from "../tensor/tensor.ts";
import { readInts, tensorFromArray } from "../tensor/values.ts";

export type Place = { case: number; position: number };
export type Pick = { tensor: Tensor; row: number };

export function placesOf(parts: Rows[]): Place[] {
  return parts.flatMap((part) => Array.from(part.positions, (position) => ({ case: part.case, position })));
}

/** Makes a function that finds the row at a place. */
export function rowFinder(parts: Rows[]): (place: Place) => Pick | undefined {
  const picks: Pick[][] = [];
  for (const { case: index, positions, tensor } of parts) {
    picks[index] ??= [];
    for (const [row, position] of positions.entries()) picks[index][position] = { tensor, row };
  }
  return (place) => picks[place.case]?.[place.position];
}

/** Joins rows without reading them. Neighbours stay one read. */
export function joinPicks(picks: Pick[]): Tensor {
  const slices: Tensor[] = [];
  for (let from = 0, to = 1; from < picks.length; from = to++) {
    const { tensor, row } = picks[from]!;
    while (picks[to]?.tensor === tensor && picks[to]!.row === row + to - from) to++;
    slices.push(sliceRows(tensor, row, row + to - from));
  }
  return concatRows(slices);
}

export function areAlike(picks: Pick[]): boolean {
  const first = picks[0]!.tensor;
  return picks.every(({ tensor }) => tensor.dtype === first.dtype && rowWidth(tensor) === rowWidth(first));
}

/** A dump's selections are only as wide as each call needed. Empty slots hold -1. */
export async function joinPadded(picks: Pick[]): Promise<Tensor> {
  const width = picks.reduce((widest, { tensor }) => Math.max(widest, rowWidth(tensor)), 0);
  const values = new Int32Array(picks.length * width).fill(-1);
  for (const [at, { tensor, row }] of picks.entries())
    values.set(await readInts(sliceRows(tensor, row, row + 1)), at * width);
  return tensorFromArray(values, [picks.length, width]);
}
