import { readFileSync } from "node:fs";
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
  return new WebAssembly.Instance(compiled.get(file)!, imports).exports as Exports;
}
