import type { Trace } from "../read/trace.ts";
import { blame, type Hole } from "./blame.ts";
import { Union } from "./union.ts";
import type { Work } from "./work.ts";

export type Gap = ReturnType<typeof findIdle>["longest"][number];

const keptGaps = 15;
/** Shorter holes are counted, but are only the edges between kernels. */
const shortestListedUs = 1;
const slices = 280;

/** `awaitingLaunchUs` is the idle time during which the next GPU event had yet to be launched. */
export function findIdle(trace: Trace, work: Work, { start, spanUs }: Union) {
  const { events, launch } = work;
  const sliceUs = spanUs / slices;
  const idleUs = new Float64Array(spanUs > 0 ? slices : 0);
  const holes: (Hole & { next: number; launched: number })[] = [];
  const lengthOf = ({ from, to }: Hole) => to - from;
  let [count, awaitingLaunchUs] = [0, 0];
  const addGap = (from: number, to: number, next: number) => {
    const call = launch[next]!;
    const launched = call < 0 ? -Infinity : trace.calls.end(call);
    count++;
    awaitingLaunchUs += Math.max(0, Math.min(to, launched) - from);
    for (let slice = Math.floor((from - start) / sliceUs); slice < slices && start + slice * sliceUs < to; slice++)
      idleUs[slice]! += Math.min(to, start + (slice + 1) * sliceUs) - Math.max(from, start + slice * sliceUs);
    if (to - from < shortestListedUs || (holes.length === keptGaps && to - from <= lengthOf(holes.at(-1)!))) return;
    holes.push({ from, to, call, next, launched });
    holes.sort((a, b) => lengthOf(b) - lengthOf(a)).splice(keptGaps);
  };
  const soFar = new Union();
  for (const index of work.order) {
    if (soFar.count > 0 && events.start[index]! > soFar.end) addGap(soFar.end, events.start[index]!, index);
    soFar.add(events, index);
  }
  const blames = blame(trace, holes);
  const longest = holes.map(({ from, to, call, next, launched }, index) => ({
    atUs: from - start,
    durationUs: to - from,
    ...blames[index]!,
    /** The GPU event that ends the gap. */
    next: work.routineOf(next).name,
    /** Its launch call had returned before the gap began, so the GPU was not waiting for the CPU. */
    queued: call >= 0 && launched <= from,
  }));
  // How busy the GPU is in each equal slice of the span, from 0 to 1.
  const activity = [...idleUs].map((us) => Math.max(0, Math.round(100 * (1 - us / sliceUs)) / 100));
  return { count, awaitingLaunchUs, longest, activity };
}
