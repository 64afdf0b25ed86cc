import { growMemory, instantiate, type WasmMemory } from "../../harness/wasm.ts";

/** The exports of `assembly/index.ts`. */
export interface Loops {
  memory: WasmMemory;
  copyMatrix(item: number, from: number, to: number, rows: number, columns: number, ...strides: number[]): void;
  fold(from: number, to: number, bytes: number): void;
  lookUp(table: number, from: number, to: number, count: number): void;
  addF32(from: number, sums: number, count: number): void;
  addBF16(from: number, sums: number, count: number): void;
  roundToBF16(values: number, count: number): void;
}

export const makeLoops = () => instantiate<Loops>("dist/tensor.wasm");

const idle: Loops[] = [];

/** Lends an instance with this much memory, which nothing else uses while `use` waits for a read. */
export async function withLoops(bytes: number, use: (loops: Loops, memory: Uint8Array) => Promise<void>) {
  const loops = idle.pop() ?? makeLoops();
  await use(loops, new Uint8Array(growMemory(loops.memory, bytes)));
  idle.push(loops);
}
