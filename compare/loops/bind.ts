import { instantiate, type WasmMemory } from "../../harness/wasm.ts";

type NumberArray = Uint8Array | Int32Array | Float32Array | Float64Array;
/** An array that a loop writes to. */
export type Changed<Values extends NumberArray> = [Values];
type Argument = number | NumberArray | Changed<NumberArray> | undefined;

type Exports = Record<string, (...addresses: number[]) => number> & {
  memory: WasmMemory;
  allocate(bytes: number): number;
  freeAll(): void;
};

const bytesOf = ({ buffer, byteOffset, byteLength }: NumberArray) => new Uint8Array(buffer, byteOffset, byteLength);

/**
 * The functions of an AssemblyScript module, which is loaded at the first call. Arrays are copied in as `StaticArray`s,
 * and those in brackets are copied back. That costs far less than any loop over them.
 */
export function bind<Functions extends object>(file: string): Functions {
  let wasm: Exports | undefined;
  let memory = new Uint8Array();
  // Growing the memory leaves its old view empty.
  const view = () => (memory = memory.length > 0 ? memory : new Uint8Array(wasm!.memory.buffer));
  const copyIn = (argument: Argument = 0) => {
    if (typeof argument === "number") return argument;
    const bytes = bytesOf(Array.isArray(argument) ? argument[0] : argument);
    const address = wasm!.allocate(bytes.length) >>> 0;
    view().set(bytes, address);
    return address;
  };
  const call = (name: string, given: Argument[]) => {
    wasm ??= instantiate<Exports>(file);
    wasm.freeAll();
    const addresses = given.map(copyIn);
    const result = wasm[name]!(...addresses);
    given.forEach((argument, at) => {
      if (Array.isArray(argument))
        bytesOf(argument[0]).set(view().subarray(addresses[at], addresses[at]! + argument[0].byteLength));
    });
    return result;
  };
  return new Proxy({} as Functions, {
    get:
      (_, name: string) =>
      (...given: Argument[]) =>
        call(name, given),
  });
}
