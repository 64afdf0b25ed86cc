import type { UserCategory } from "../../../harness/config/profile.ts";
import type { Events } from "../read/events.ts";
import type { Trace } from "../read/trace.ts";
import { type Category, categoryOf, transfers } from "./categories.ts";
import { lastUpTo, orderBy } from "./order.ts";

/** What all GPU events of one name have in common. */
export interface Routine {
  name: string;
  isKernel: boolean;
  category: Category;
}

/** A trace's GPU events, ready to be walked. `routineOf` and `launch` take an index into `events`. */
export interface Work {
  events: Events;
  /** Indices by start time. */
  order: Uint32Array;
  routineOf(index: number): Routine;
  /** The index of the launch call, or -1 where that came before the capture. */
  launch: Int32Array;
}

export function gpuWork({ gpu: events, calls, text }: Trace, custom: UserCategory[]): Work {
  const byCorrelation = orderBy(calls.correlation, calls.length);
  const launch = events.correlation.subarray(0, events.length).map((correlation) => {
    const call = lastUpTo(byCorrelation, calls.correlation, correlation);
    return call !== undefined && correlation >= 0 && calls.correlation[call] === correlation ? call : -1;
  });
  const routines: Map<number, Routine>[] = [];
  const routineOf = (index: number): Routine => {
    const category = events.category[index]!;
    const id = events.name[index]!;
    routines[category] ??= new Map();
    const known = routines[category].get(id);
    if (known) return known;
    const [name, isKernel] = [text(id), text(category).toLowerCase() === "kernel"];
    const routine = { name, isKernel, category: isKernel ? categoryOf(name, custom) : transfers };
    routines[category].set(id, routine);
    return routine;
  };
  return { events, order: orderBy(events.start, events.length), routineOf, launch };
}

export function isCommunication(work: Work, index: number): boolean {
  return work.routineOf(index).category.group === "communication";
}
