import { rowsIn } from "../../goldens/run/rows.ts";
import type { Rows } from "../../goldens/run/run.ts";
import { byteLength, rowWidth, sliceRows, type Tensor } from "../../goldens/tensor/tensor.ts";
import { groupBy } from "../../harness/group.ts";
import type { TensorPair } from "../kernel/measure-rows.ts";
import type { CasePair } from "./cases.ts";
import type { Keyed } from "./keys.ts";

/** Rows that both runs hold, as stretches that lie together in both. The arrays run through all stretches. */
export interface Aligned extends Keyed {
  pairs: TensorPair[];
}

export function alignRows(golden: Rows[] = [], candidate: Rows[] = [], cases: CasePair[]): Aligned {
  const most = Math.max(rowsIn(golden), rowsIn(candidate));
  const [pairs, caseOf, position] = [[] as TensorPair[], new Int32Array(most), new Int32Array(most)];
  const byCase = (parts: Rows[]) => groupBy(parts, (part) => part.case);
  const [goldenParts, candidateParts] = [byCase(golden), byCase(candidate)];
  let count = 0;
  cases.forEach((pair, index) => {
    const others = candidateParts.get(pair.candidate) ?? [];
    const find = locator(others);
    for (const { positions, tensor } of goldenParts.get(pair.golden) ?? [])
      for (let row = 0; row < positions.length; ) {
        const match = positions[row]! < pair.end ? find(positions[row]!) : undefined;
        let length = 1;
        if (match) {
          const [other, from] = match;
          length = sharedLength(positions.subarray(row), other.positions.subarray(from), pair.end);
          append(pairs, {
            golden: sliceRows(tensor, row, row + length),
            candidate: sliceRows(other.tensor, from, from + length),
          });
          caseOf.fill(index, count, count + length);
          position.set(positions.subarray(row, row + length), count);
          count += length;
        }
        row += length;
      }
  });
  return { pairs, case: caseOf.subarray(0, count), position: position.subarray(0, count) };
}

/** A stored run keeps its cases back to back, and one read of them all costs far less than a read of each. */
function append(pairs: TensorPair[], pair: TensorPair): void {
  const last = pairs.at(-1);
  const golden = last && joined(last.golden, pair.golden);
  const candidate = golden && joined(last.candidate, pair.candidate);
  if (candidate) pairs[pairs.length - 1] = { golden, candidate };
  else pairs.push(pair);
}

function joined(first: Tensor, second: Tensor): Tensor | undefined {
  const [start, next] = [first.source, second.source];
  if (typeof start === "function" || typeof next === "function") return undefined;
  const follows = start.path === next.path && start.offset + byteLength(first) === next.offset;
  if (!follows || first.dtype !== second.dtype || rowWidth(first) !== rowWidth(second)) return undefined;
  return { ...first, shape: first.shape.with(0, first.shape[0]! + second.shape[0]!) };
}

function sharedLength(ours: Int32Array, theirs: Int32Array, end: number): number {
  let length = 0;
  while (length < ours.length && ours[length] === theirs[length] && ours[length]! < end) length++;
  return length;
}

/** Finds a position among a case's parts. Where both sides are cut alike, no row needs indexing. */
function locator(parts: Rows[]): (position: number) => [Rows, number] | undefined {
  const starts = new Map(parts.map((part) => [part.positions[0], part]));
  let all: Map<number, [Rows, number]> | undefined;
  return (position) => {
    if (starts.has(position)) return [starts.get(position)!, 0];
    all ??= new Map(
      parts.flatMap((part) => Array.from(part.positions, (at, row) => [at, [part, row]] as [number, [Rows, number]])),
    );
    return all.get(position);
  };
}
