import type { Trace } from "../read/trace.ts";
import type { Work } from "./work.ts";

/** By the CPU time of the call: under 1 ms, under 5 ms, and the rest. */
export const launchSizes = ["small", "medium", "large"] as const;

export function graphLaunchCalls({ calls, text }: Trace): number[] {
  return calls.outermost(calls.named(text, (name) => /^(cuda|cu|hip)GraphLaunch/.test(name)));
}

/** In the timeline, `atUs` counts from the first GPU event, so a launch before that is negative. */
export function describeLaunches({ calls }: Trace, work: Work, launches: number[], origin: number) {
  const none = () => ({ count: 0, totalUs: 0 });
  const sizes = { small: none(), medium: none(), large: none() };
  const timeline = launches.map((call) => {
    const durationUs = calls.duration[call]!;
    const size = durationUs < 1000 ? "small" : durationUs < 5000 ? "medium" : "large";
    sizes[size].count++;
    sizes[size].totalUs += durationUs;
    return { atUs: calls.start[call]! - origin, durationUs, size } as const;
  });
  // Some profilers record nothing inside a graph.
  const unrecorded = new Set(launches);
  for (const call of work.launch) unrecorded.delete(call);
  return { totalUs: calls.totalUs(launches), unrecorded: unrecorded.size, sizes, timeline };
}
