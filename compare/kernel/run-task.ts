import { decodeNative } from "../../goldens/tensor/decode.ts";
import { type Dtype, dtypeBytes } from "../../goldens/tensor/dtype.ts";
import { readInto, withDescriptor } from "../../goldens/tensor/file.ts";
import { elementCount, type Tensor } from "../../goldens/tensor/tensor.ts";
import { cannotRead } from "../../harness/errors.ts";
import type { Task } from "./plan.ts";
import type { RowSums } from "./sums.ts";
import { type Adder, type Kernel, loadKernel } from "./wasm.ts";

/** A tensor that can be read without waiting. */
export type ReadyTensor = Omit<Tensor, "source"> & { source: { path: string; offset: number } | Uint8Array };
type ReadyPair = { golden: ReadyTensor; candidate: ReadyTensor };
export type ReadyTask = Task<ReadyPair>;

/** Both sides of a piece stay in a core's cache between the read and the sums. */
const pieceElements = 2 ** 16;
const slotBytes = pieceElements * 8;
/** Memory holds each side's piece as stored and as widened, then the sums. */
const [goldenSlot, candidateSlot, rowSums] = [0, 2 * slotBytes, 4 * slotBytes];

/** What the kernel's `widen` functions write. */
const wider: Partial<Record<Dtype, Dtype>> = {
  F8_E4M3: "BF16",
  F8_E5M2: "BF16",
  BF16: "F32",
  F16: "F32",
  I8: "F32",
  U8: "F32",
  BOOL: "F32",
  I16: "F32",
  U16: "F32",
};

function widenings(dtype: Dtype | undefined): Dtype[] {
  return dtype ? [dtype, ...widenings(wider[dtype])] : [];
}

/** The narrowest type that the kernel adds and that holds both. */
function commonDtype(kernel: Kernel, adder: Adder, golden: Dtype, candidate: Dtype): Dtype {
  const theirs = widenings(candidate);
  return widenings(golden).find((dtype) => theirs.includes(dtype) && kernel[`${adder}${dtype}`]) ?? "F64";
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

/** Makes a function that puts a piece of a tensor into memory as `common`, and says where. */
function pieceLoader(kernel: Kernel, dtype: Dtype, common: Dtype, slot: number, fill: Fill) {
  const { buffer } = kernel.memory;
  const steps = widenings(dtype);
  const widen = steps.slice(0, steps.indexOf(common)).map((step) => kernel[`widen${step === "BOOL" ? "U8" : step}`]!);
  const size = dtypeBytes[dtype];
  return (start: number, count: number): number => {
    const stored = new Uint8Array(buffer, slot, count * size);
    fill(stored, start * size);
    if (!steps.includes(common)) {
      new Float64Array(buffer, slot + slotBytes).set(decodeNative(dtype, stored));
      return slot + slotBytes;
    }
    let at = slot;
    for (const step of widen) {
      const to = at === slot ? slot + slotBytes : slot;
      step(at, to, count);
      at = to;
    }
    return at;
  };
}

function addPair(kernel: Kernel, { adder, width }: ReadyTask, { golden, candidate }: ReadyPair, first: number): void {
  const common = commonDtype(kernel, adder, golden.dtype, candidate.dtype);
  const add = kernel[`${adder}${common}`]!;
  const elements = elementCount(golden.shape);
  const piece = width > pieceElements ? pieceElements : pieceElements - (pieceElements % width);
  withSource(golden, (fillGolden) =>
    withSource(candidate, (fillCandidate) => {
      const loadGolden = pieceLoader(kernel, golden.dtype, common, goldenSlot, fillGolden);
      const loadCandidate = pieceLoader(kernel, candidate.dtype, common, candidateSlot, fillCandidate);
      for (let start = 0; start < elements; start += piece) {
        const count = Math.min(piece, elements - start);
        add(loadGolden(start, count), loadCandidate(start, count), first + start, count);
      }
    }),
  );
}

export function runTask(task: ReadyTask): RowSums {
  const { pairs, rows, width, columnRows } = task;
  const columnSums = rowSums + 3 * rows * 8;
  const flags = columnSums + (columnRows ? 2 * width * 8 : 0);
  const end = flags + 2 * rows;
  const kernel = loadKernel(end);
  const memory = new Uint8Array(kernel.memory.buffer).fill(0, rowSums, end);
  if (columnRows) memory.set(columnRows, flags + rows);
  kernel.prepare(width, rows, rowSums, columnSums, flags, task.mask ?? Infinity);

  let first = 0;
  for (const pair of pairs) {
    addPair(kernel, task, pair, first);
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
