import type { Trace } from "../read/trace.ts";
import type { Work } from "./work.ts";

/** By the CPU time of the call: under 1 ms, under 5 ms, and the rest. */
export const launchSizes = ["small", "medium", "large"] as const;
export type LaunchSize = (typeof launchSizes)[number];

export interface Launches {
  totalUs: number;
  /** Launches with no GPU event in the file: some profilers record nothing inside a graph. */
  unrecorded: number;
  sizes: Record<LaunchSize, { count: number; totalUs: number }>;
  /** `atUs` counts from the first GPU event, so a launch before that is negative. */
  timeline: { atUs: number; durationUs: number; size: LaunchSize }[];
}

export function graphLaunchCalls({ calls, text }: Trace): number[] {
  return calls.outermost(calls.named(text, (name) => /^(cuda|cu|hip)GraphLaunch/.test(name)));
}

export function describeLaunches({ calls }: Trace, work: Work, launches: number[], origin: number): Launches {
  const none = () => ({ count: 0, totalUs: 0 });
  const sizes = { small: none(), medium: none(), large: none() };
  const timeline = launches.map((call) => {
    const durationUs = calls.duration[call]!;
    const size: LaunchSize = durationUs < 1000 ? "small" : durationUs < 5000 ? "medium" : "large";
    sizes[size].count++;
    sizes[size].totalUs += durationUs;
    return { atUs: calls.start[call]! - origin, durationUs, size };
  });
  const unrecorded = new Set(launches);
  for (const call of work.launch) unrecorded.delete(call);
  return { totalUs: calls.totalUs(launches), unrecorded: unrecorded.size, sizes, timeline };
}
