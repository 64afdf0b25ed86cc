import { groupBy } from "../../../harness/group.ts";
import type { Events } from "../read/events.ts";

/**
 * The indices 0 to `length` by rising key; equal keys keep their order. The built-in sort needs 16 bytes of heap for
 * each index, and a large trace has millions of kernels.
 */
export function orderBy(keys: Float64Array | Int32Array, length: number): Uint32Array {
  const order = new Uint32Array(length);
  for (let index = 0; index < length; index++) order[index] = index;
  const spare = new Uint32Array(length);
  for (let width = 1; width < length; width *= 2)
    for (let middle = width; middle < length; middle += 2 * width) {
      if (keys[order[middle - 1]!]! <= keys[order[middle]!]!) continue;
      const end = Math.min(middle + width, length);
      for (let left = 0; left < width; left++) spare[left] = order[middle - width + left]!;
      for (let left = 0, right = middle, to = middle - width; left < width; to++)
        order[to] = right < end && keys[order[right]!]! < keys[spare[left]!]! ? order[right++]! : spare[left++]!;
    }
  return order;
}

/** The last of the ordered indices whose key is at most `key`. */
export function lastUpTo(order: ArrayLike<number>, keys: Float64Array | Int32Array, key: number): number | undefined {
  let low = 0;
  let high = order.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (keys[order[middle]!]! <= key) low = middle + 1;
    else high = middle;
  }
  return low > 0 ? order[low - 1] : undefined;
}

/**
 * Makes a function that says in which of `spans` (indices in time order) another event of the same process starts, or
 * -1. Threads are not told apart: autograd and some engines launch a step's work from a second one.
 */
export function enclosing(events: Events, spans: number[]): (inner: Events, index: number) => number {
  const byProcess = groupBy(spans, (span) => events.process[span]!);
  return (inner, index) => {
    const time = inner.start[index]!;
    const span = lastUpTo(byProcess.get(inner.process[index]!) ?? [], events.start, time);
    return span !== undefined && time <= events.end(span) ? span : -1;
  };
}

/** The value under a key, which is made if it is not there. */
export function entry<Key, Value>(map: Map<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}
