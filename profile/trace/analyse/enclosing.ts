import type { Events } from "../read/events.ts";
import { splitBy } from "./work.ts";

/**
 * Makes a function that says in which of `spans` (indices in time order) another event of the same process starts, or
 * -1. Threads are not told apart: autograd and some engines launch a step's work from a second one.
 */
export function enclosing(events: Events, spans: number[]): (inner: Events, index: number) => number {
  const byProcess = splitBy(spans, (span) => events.process[span]!);
  return (inner, index) => {
    const candidates = byProcess.get(inner.process[index]!) ?? [];
    const time = inner.start[index]!;
    let [low, high] = [0, candidates.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (events.start[candidates[middle]!]! <= time) low = middle + 1;
      else high = middle;
    }
    const span = candidates[low - 1];
    return span !== undefined && time <= events.end(span) ? span : -1;
  };
}
