import { readFileSync } from "node:fs";
import type { Dtype } from "../../goldens/tensor/dtype.ts";
import { packageFile } from "../../harness/package.ts";

/** The exports of `assembly/index.ts`. All but the counts are addresses in `memory`. */
export type Kernel = {
  memory: { buffer: ArrayBuffer; grow(pages: number): void };
  prepare(width: number, rows: number, rowSums: number, columnSums: number, flags: number): void;
} & { [Type in Dtype as `add${Type}`]?: (golden: number, candidate: number, first: number, count: number) => void } & {
  [Type in Dtype as `widen${Type}`]?: (from: number, to: number, count: number) => void;
};

// TypeScript declares this global only together with the DOM.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: Kernel };
};

const pageBytes = 2 ** 16;
let kernel: Kernel | undefined;

/** This thread's kernel, with at least this much memory. */
export function loadKernel(bytes: number): Kernel {
  kernel ??= new WebAssembly.Instance(new WebAssembly.Module(readFileSync(packageFile("dist/kernel.wasm")))).exports;
  const missing = bytes - kernel.memory.buffer.byteLength;
  if (missing > 0) kernel.memory.grow(Math.ceil(missing / pageBytes));
  return kernel;
}
