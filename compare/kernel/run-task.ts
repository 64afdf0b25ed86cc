import { decodeValues } from "../../goldens/tensor/decode.ts";
import { type Dtype, dtypeBytes } from "../../goldens/tensor/dtype.ts";
import { cannotRead, readInto, withDescriptor } from "../../goldens/tensor/file.ts";
import { elementCount, type Tensor } from "../../goldens/tensor/tensor.ts";
import type { Task } from "./plan.ts";
import type { RowSums } from "./sums.ts";
import { type Kernel, loadKernel } from "./wasm.ts";

/** A tensor that can be read without waiting. */
export type ReadyTensor = Omit<Tensor, "source"> & { source: { path: string; offset: number } | Uint8Array };
export type ReadyTask = Task<{ golden: ReadyTensor; candidate: ReadyTensor }>;

/** Both sides of a piece stay in a core's cache between the read and the sums. */
const pieceElements = 2 ** 16;
const slotBytes = pieceElements * 8;
/** Memory holds each side's piece as stored and as widened, then the sums. */
const [goldenSlot, candidateSlot, rowSums] = [0, 2 * slotBytes, 4 * slotBytes];

/** The narrowest type that the kernel adds and that holds both. */
function commonDtype(kernel: Kernel, golden: Dtype, candidate: Dtype): Dtype {
  if (golden === candidate && kernel[`add${golden}`]) return golden;
  return [golden, candidate].every((dtype) => dtype === "F32" || kernel[`widen${dtype}`]) ? "F32" : "F64";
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

function addPair(kernel: Kernel, golden: ReadyTensor, candidate: ReadyTensor, first: number): void {
  const common = commonDtype(kernel, golden.dtype, candidate.dtype);
  const { buffer } = kernel.memory;
  const load = (fill: Fill, dtype: Dtype, slot: number, start: number, count: number): number => {
    const stored = new Uint8Array(buffer, slot, count * dtypeBytes[dtype]);
    fill(stored, start * dtypeBytes[dtype]);
    if (dtype === common) return slot;
    const widened = slot + slotBytes;
    if (common === "F32") kernel[`widen${dtype}`]!(slot, widened, count);
    else new Float64Array(buffer, widened).set(decodeValues(dtype, stored));
    return widened;
  };
  const elements = elementCount(golden.shape);
  withSource(golden, (fillGolden) =>
    withSource(candidate, (fillCandidate) => {
      for (let start = 0; start < elements; start += pieceElements) {
        const count = Math.min(pieceElements, elements - start);
        const goldenAt = load(fillGolden, golden.dtype, goldenSlot, start, count);
        const candidateAt = load(fillCandidate, candidate.dtype, candidateSlot, start, count);
        kernel[`add${common}`]!(goldenAt, candidateAt, first + start, count);
      }
    }),
  );
}

export function runTask({ pairs, rows, width, columnRows }: ReadyTask): RowSums {
  const columnSums = rowSums + 3 * rows * 8;
  const flags = columnSums + (columnRows ? 2 * width * 8 : 0);
  const end = flags + 2 * rows;
  const kernel = loadKernel(end);
  const memory = new Uint8Array(kernel.memory.buffer).fill(0, rowSums, end);
  if (columnRows) memory.set(columnRows, flags + rows);
  kernel.prepare(width, rows, rowSums, columnSums, flags);

  let first = 0;
  for (const { golden, candidate } of pairs) {
    addPair(kernel, golden, candidate, first);
    first += elementCount(golden.shape);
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
