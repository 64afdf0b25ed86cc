import { readFileSync } from "node:fs";
import { GoldensError } from "./errors.ts";
import { packageFile } from "./package.ts";

// TypeScript declares this global only together with the browser's.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: unknown };
};

const compiled = new Map<string, object>();

/** A fresh instance of a WebAssembly module that ships with the package. */
export function instantiate<Exports>(file: string, imports: object = {}): Exports {
  if (!compiled.has(file)) compiled.set(file, new WebAssembly.Module(readFileSync(packageFile(file))));
  try {
    return new WebAssembly.Instance(compiled.get(file)!, imports).exports as Exports;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new GoldensError(
      "Node cannot reserve the 10 GB of address space that it wants for WebAssembly, as under `ulimit -v`. Raise that limit, or set NODE_OPTIONS=--disable-wasm-trap-handler.",
    );
  }
}

export interface WasmMemory {
  buffer: ArrayBuffer;
  grow(pages: number): void;
}

const pageBytes = 2 ** 16;

/** The memory's buffer, of at least this size. Growing it detaches the buffer from before. */
export function growMemory(memory: WasmMemory, bytes: number): ArrayBuffer {
  const missing = bytes - memory.buffer.byteLength;
  if (missing > 0) memory.grow(Math.ceil(missing / pageBytes));
  return memory.buffer;
}
