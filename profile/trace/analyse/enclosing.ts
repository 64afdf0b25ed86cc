import type { Events } from "../read/events.ts";
import { lastUpTo, splitBy } from "./order.ts";

/**
 * Makes a function that says in which of `spans` (indices in time order) another event of the same process starts, or
 * -1. Threads are not told apart: autograd and some engines launch a step's work from a second one.
 */
export function enclosing(events: Events, spans: number[]): (inner: Events, index: number) => number {
  const byProcess = splitBy(spans, (span) => events.process[span]!);
  return (inner, index) => {
    const time = inner.start[index]!;
    const span = lastUpTo(byProcess.get(inner.process[index]!) ?? [], events.start, time);
    return span !== undefined && time <= events.end(span) ? span : -1;
  };
}
