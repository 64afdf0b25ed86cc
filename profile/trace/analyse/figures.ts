import type { UserCategory } from "../../../harness/config/profile.ts";
import type { Trace } from "../read/trace.ts";
import { ratio, sum } from "../units.ts";
import { findCommunication } from "./communication.ts";
import { hardwareOf } from "./hardware.ts";
import { findCopies, topOperators } from "./host.ts";
import { findIdle } from "./idle.ts";
import { addToTally, costByGroup, groupUs, type Tally, timeByCategory, timeByName } from "./kernels.ts";
import { describeLaunches, graphLaunchCalls } from "./launches.ts";
import { summarisePhases } from "./phases.ts";
import { findSteps } from "./steps.ts";
import { findStreams } from "./streams.ts";
import { Union } from "./union.ts";
import { gpuWork } from "./work.ts";

/** What one trace measures. Times are µs, and every `atUs` counts from the first GPU event. */
export type Figures = ReturnType<typeof measureTrace>;

/** `topKernels` holds every kernel, so that findings do not depend on how many are shown. */
export function measureTrace(trace: Trace, categories: UserCategory[], topN: number) {
  const work = gpuWork(trace, categories);
  const whole = Union.of(work.events, work.order);
  const tally: Tally = new Map();
  for (const index of work.order) addToTally(tally, work, index);
  const kernels = timeByName(new Map([...tally].filter(([routine]) => routine.isKernel)));
  const launches = graphLaunchCalls(trace);
  const steps = findSteps(trace, work, launches, whole.start);
  return {
    hardware: hardwareOf(trace),
    events: trace.events,
    wallUs: trace.wallUs,
    /** Kernels, copies and fills: how many, and how many of them were launched before the capture. */
    gpuEvents: work.order.length,
    unlinkedGpuEvents: work.launch.reduce((total, call) => total + Number(call < 0), 0),
    gpuSpanUs: whole.spanUs,
    gpuBusyUs: whole.busyUs,
    gpuIdleUs: Math.max(0, whole.spanUs - whole.busyUs),
    utilisation: ratio(whole.busyUs, whole.spanUs),
    kernels: sum(kernels, ({ count }) => count),
    kernelUs: sum(kernels, ({ totalUs }) => totalUs),
    commUs: groupUs(kernels, "communication"),
    graphLaunches: launches.length,
    /** Null where the trace has no step annotations. */
    steps: steps?.list.length ?? null,
    stepSource: steps?.source ?? null,
    categories: timeByCategory(kernels),
    groups: costByGroup(tally, 1),
    topKernels: kernels,
    topOperators: work.order.length === 0 ? topOperators(trace, topN) : [],
    launches: describeLaunches(trace, work, launches, whole.start),
    phases: steps ? summarisePhases(steps.list, steps.tallies) : [],
    stepList: steps?.list ?? [],
    gaps: findIdle(trace, work, whole),
    streams: findStreams(trace, work, whole),
    communication: findCommunication(trace, work, kernels, whole.busyUs),
    cpuCopies: findCopies(trace),
  };
}
