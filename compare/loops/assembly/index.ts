// `../loops.ts` says what each function does.
export * from "./errors";
export * from "./keys";
export * from "./picks";
export * from "./sample";

/** Room for one argument. A vector may run past its end. */
export function allocate(bytes: usize): usize {
  const array = __new(bytes, idof<StaticArray<u8>>());
  heap.alloc(16);
  return array;
}

export function freeAll(): void {
  heap.reset();
}
