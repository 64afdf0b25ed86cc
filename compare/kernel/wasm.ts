import type { Dtype } from "../../goldens/tensor/dtype.ts";
import { instantiate } from "../../harness/wasm.ts";

/** The exports of `assembly/index.ts`. All but the counts are addresses in `memory`. */
export type Kernel = {
  memory: { buffer: ArrayBuffer; grow(pages: number): void };
  prepare(width: number, rows: number, rowSums: number, columnSums: number, flags: number): void;
} & { [Name in `${Adder}${Dtype}`]?: (golden: number, candidate: number, first: number, count: number) => void } & {
  [Name in `widen${Dtype}`]?: (from: number, to: number, count: number) => void;
};

export type Adder = "add" | "addSketches";

const pageBytes = 2 ** 16;
let kernel: Kernel | undefined;

/** This thread's kernel, with at least this much memory. */
export function loadKernel(bytes: number): Kernel {
  kernel ??= instantiate<Kernel>("dist/kernel.wasm");
  const missing = bytes - kernel.memory.buffer.byteLength;
  if (missing > 0) kernel.memory.grow(Math.ceil(missing / pageBytes));
  return kernel;
}
