import type { UserCategory } from "../../../harness/config/profile.ts";
import type { Events } from "../read/events.ts";
import type { Trace } from "../read/trace.ts";
import { type Category, categoryOf, transfers } from "./categories.ts";

/** What all GPU events of one name have in common. */
export interface Routine {
  name: string;
  isKernel: boolean;
  category: Category;
}

/** A trace's GPU events, ready to be walked. `routine` and `launch` take an index into `events`. */
export interface Work {
  events: Events;
  /** Indices by start time. */
  order: number[];
  routine: Routine[];
  /** The index of the launch call, or -1 where that came before the capture. */
  launch: Int32Array;
}

export function gpuWork(trace: Trace, custom: UserCategory[]): Work {
  const { gpu: events, calls, text } = trace;
  const callOf = new Map<number, number>();
  for (let call = 0; call < calls.length; call++)
    if (calls.correlation[call]! >= 0) callOf.set(calls.correlation[call]!, call);
  const routines: Map<number, Routine>[] = [];
  const routineOf = (index: number): Routine => {
    const [category, id] = [events.category[index]!, events.name[index]!];
    routines[category] ??= new Map();
    const known = routines[category].get(id);
    if (known) return known;
    const [name, isKernel] = [text(id), text(category).toLowerCase() === "kernel"];
    const routine = { name, isKernel, category: isKernel ? categoryOf(name, custom) : transfers };
    routines[category].set(id, routine);
    return routine;
  };
  const order = Array.from({ length: events.length }, (_, index) => index);
  return {
    events,
    routine: order.map(routineOf),
    launch: new Int32Array(events.length).map((_, index) => callOf.get(events.correlation[index]!) ?? -1),
    order: order.sort((a, b) => events.start[a]! - events.start[b]!),
  };
}

export interface Coverage {
  start: number;
  spanUs: number;
  busyUs: number;
}

/** The union of events given in time order. `onGap` gets each hole's start, and the event that ends the hole. */
export function coverage(events: Events, order: number[], onGap?: (from: number, next: number) => void): Coverage {
  const start = order.length > 0 ? events.start[order[0]!]! : 0;
  let reached = start;
  let busyUs = 0;
  for (const index of order) {
    if (events.start[index]! > reached) {
      onGap?.(reached, index);
      reached = events.start[index]!;
    }
    busyUs += Math.max(0, events.end(index) - reached);
    reached = Math.max(reached, events.end(index));
  }
  return { start, spanUs: reached - start, busyUs };
}

/** Splits indices by a key, and keeps their order. */
export function splitBy<Key>(indices: number[], keyOf: (index: number) => Key): Map<Key, number[]> {
  const parts = new Map<Key, number[]>();
  for (const index of indices) {
    const key = keyOf(index);
    const part = parts.get(key);
    if (part) part.push(index);
    else parts.set(key, [index]);
  }
  return parts;
}
