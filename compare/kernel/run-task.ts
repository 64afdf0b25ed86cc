import { decodeNative } from "../../goldens/tensor/decode.ts";
import { type Dtype, dtypeBytes } from "../../goldens/tensor/dtype.ts";
import { readInto, withDescriptor } from "../../goldens/tensor/file.ts";
import { elementCount, type Tensor } from "../../goldens/tensor/tensor.ts";
import { cannotRead } from "../../harness/errors.ts";
import { growMemory, instantiate, type WasmMemory } from "../../harness/wasm.ts";
import type { Task } from "./plan.ts";
import type { RowSums } from "./sums.ts";

/** A tensor that can be read without waiting. */
export type ReadyTensor = Omit<Tensor, "source"> & { source: { path: string; offset: number } | Uint8Array };
type Adder = "add" | "addSketches";
type ReadyPair = { golden: ReadyTensor; candidate: ReadyTensor };
export type ReadyTask = Task<ReadyPair>;

/** Both sides of a piece stay in a core's cache between the read and the sums. */
const pieceElements = 2 ** 16;
const slotBytes = pieceElements * 8;
/** Memory holds each side's piece as stored and as widened, a table of 256 floats, then the sums. */
const [goldenSlot, candidateSlot, table, rowSums] = [0, 2 * slotBytes, 4 * slotBytes, 4 * slotBytes + 1024];
const allBytes = new Uint8Array(256).map((_, code) => code);

/** The exports of `assembly/index.ts`. All but the counts are addresses in `memory`. */
let kernel: {
  memory: WasmMemory;
  lookUp(from: number, to: number, count: number, table: number): void;
  prepare(width: number, rows: number, rowSums: number, columnSums: number, flags: number, mask: number): void;
} & { [Name in `${Adder}${Dtype}`]?: (golden: number, candidate: number, first: number, count: number) => void } & {
  [Name in `widen${Dtype}`]?: (from: number, to: number, count: number) => void;
};

/** The narrowest type that the kernel adds and that holds both. */
function commonDtype(adder: Adder, golden: Dtype, candidate: Dtype): Dtype {
  if (golden === candidate && kernel[`${adder}${golden}`]) return golden;
  return [golden, candidate].every((dtype) => dtypeBytes[dtype] < 4 || dtype === "F32") ? "F32" : "F64";
}

type Fill = (bytes: Uint8Array, start: number) => void;

function withSource({ source }: ReadyTensor, use: (fill: Fill) => void): void {
  if (source instanceof Uint8Array) use((bytes, start) => bytes.set(source.subarray(start, start + bytes.length)));
  else
    withDescriptor(source.path, (descriptor) =>
      use((bytes, start) => {
        try {
          readInto(descriptor, bytes, source.offset + start);
        } catch (error) {
          // Named here, because the other side's file is open too and would take the blame.
          throw cannotRead(source.path, error);
        }
      }),
    );
}

/** Puts `count` values of a tensor into memory as `common`, and says where. */
function load(fill: Fill, dtype: Dtype, common: Dtype, slot: number, start: number, count: number): number {
  const [{ buffer }, widened] = [kernel.memory, slot + slotBytes];
  const stored = new Uint8Array(buffer, slot, count * dtypeBytes[dtype]);
  fill(stored, start * dtypeBytes[dtype]);
  if (dtype === common) return slot;
  const widen = common === "F32" && kernel[`widen${dtype}`];
  if (widen) widen(slot, widened, count);
  else if (common === "F32" && dtypeBytes[dtype] === 1) {
    new Float32Array(buffer, table).set(decodeNative(dtype, allBytes));
    kernel.lookUp(slot, widened, count, table);
  } else new (common === "F32" ? Float32Array : Float64Array)(buffer, widened).set(decodeNative(dtype, stored));
  return widened;
}

function addPair({ sketches, width }: ReadyTask, { golden, candidate }: ReadyPair, first: number): void {
  const adder = sketches ? "addSketches" : "add";
  const common = commonDtype(adder, golden.dtype, candidate.dtype);
  const add = kernel[`${adder}${common}`]!;
  const elements = elementCount(golden.shape);
  const piece = width > pieceElements ? pieceElements : pieceElements - (pieceElements % width);
  withSource(golden, (fillGolden) =>
    withSource(candidate, (fillCandidate) => {
      for (let start = 0; start < elements; start += piece) {
        const count = Math.min(piece, elements - start);
        const ours = load(fillGolden, golden.dtype, common, goldenSlot, start, count);
        add(ours, load(fillCandidate, candidate.dtype, common, candidateSlot, start, count), first + start, count);
      }
    }),
  );
}

export function runTask(task: ReadyTask): RowSums {
  const { pairs, rows, width, columnRows } = task;
  const columnSums = rowSums + 3 * rows * 8;
  const flags = columnSums + (columnRows ? 2 * width * 8 : 0);
  const end = flags + 2 * rows;
  kernel ??= instantiate("dist/kernel.wasm");
  const memory = new Uint8Array(growMemory(kernel.memory, end)).fill(0, rowSums, end);
  if (columnRows) memory.set(columnRows, flags + rows);
  kernel.prepare(width, rows, rowSums, columnSums, flags, task.mask ?? Infinity);

  let first = 0;
  for (const pair of pairs) {
    addPair(task, pair, first);
    first += elementCount(pair.golden.shape);
  }

  const { buffer } = memory.slice(rowSums, end);
  const sumsAt = (address: number, length: number) => new Float64Array(buffer, address - rowSums, length);
  return {
    golden: sumsAt(rowSums, rows),
    candidate: sumsAt(rowSums + rows * 8, rows),
    difference: sumsAt(rowSums + rows * 16, rows),
    nonFinite: new Uint8Array(buffer, flags - rowSums, rows),
    columns: columnRows && { golden: sumsAt(columnSums, width), difference: sumsAt(columnSums + width * 8, width) },
  };
}
