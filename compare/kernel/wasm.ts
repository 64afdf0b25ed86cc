import type { Dtype } from "../../goldens/tensor/dtype.ts";
import { growMemory, instantiate, type WasmMemory } from "../../harness/wasm.ts";

export type Adder = "add" | "addSketches";

/** The exports of `assembly/index.ts`. All but the counts are addresses in `memory`. */
export type Kernel = {
  memory: WasmMemory;
  prepare(width: number, rows: number, rowSums: number, columnSums: number, flags: number, mask: number): void;
} & { [Name in `${Adder}${Dtype}`]?: (golden: number, candidate: number, first: number, count: number) => void } & {
  [Name in `widen${Dtype}`]?: (from: number, to: number, count: number) => void;
};

let kernel: Kernel | undefined;

/** This thread's kernel, with at least this much memory. */
export function loadKernel(bytes: number): Kernel {
  kernel ??= instantiate<Kernel>("dist/kernel.wasm");
  growMemory(kernel.memory, bytes);
  return kernel;
}
