import type { UserCategory } from "../../../harness/config/profile.ts";
import type { Trace } from "../read/trace.ts";
import { ratio, sum } from "../units.ts";
import { type Communication, findCommunication } from "./communication.ts";
import { type Hardware, hardwareOf } from "./hardware.ts";
import { type Copies, findCopies, type OperatorTime, topOperators } from "./host.ts";
import { findIdle, type Idle } from "./idle.ts";
import {
  addToTally,
  costByGroup,
  type GroupCost,
  groupUs,
  type KernelTime,
  type Tally,
  type TimeShare,
  timeByCategory,
  timeByName,
} from "./kernels.ts";
import { describeLaunches, graphLaunchCalls, type Launches } from "./launches.ts";
import { type PhaseSummary, summarisePhases } from "./phases.ts";
import type { StepSource } from "./step-names.ts";
import { findSteps, type Step } from "./steps.ts";
import { findStreams, type Stream } from "./streams.ts";
import { Union } from "./union.ts";
import { gpuWork } from "./work.ts";

/** What one trace measures. Times are µs, and every `atUs` counts from the first GPU event. */
export interface Figures {
  hardware: Hardware;
  events: number;
  wallUs: number;
  /** Kernels, copies and fills: how many, and how many of them were launched before the capture. */
  gpuEvents: number;
  unlinkedGpuEvents: number;
  gpuSpanUs: number;
  gpuBusyUs: number;
  gpuIdleUs: number;
  utilisation: number;
  kernels: number;
  kernelUs: number;
  commUs: number;
  graphLaunches: number;
  /** Null where the trace has no step annotations. */
  steps: number | null;
  stepSource: StepSource | null;
  categories: TimeShare[];
  groups: GroupCost[];
  topKernels: KernelTime[];
  /** Filled only for a trace with no GPU work. */
  topOperators: OperatorTime[];
  launches: Launches;
  phases: PhaseSummary[];
  stepList: Step[];
  gaps: Idle;
  streams: Stream[];
  communication: Communication;
  cpuCopies: Copies;
}

/** `topKernels` holds every kernel, so that findings do not depend on how many are shown. */
export function measureTrace(trace: Trace, categories: UserCategory[], topN: number): Figures {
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
    steps: steps?.list.length ?? null,
    stepSource: steps?.source ?? null,
    categories: timeByCategory(kernels),
    groups: costByGroup(tally, 1),
    topKernels: kernels,
    topOperators: work.order.length === 0 ? topOperators(trace, topN) : [],
    launches: describeLaunches(trace, work, launches, whole.start),
    phases: steps ? summarisePhases(steps) : [],
    stepList: steps?.list ?? [],
    gaps: findIdle(trace, work, whole),
    streams: findStreams(trace, work, whole),
    communication: findCommunication(trace, work, kernels, whole.busyUs),
    cpuCopies: findCopies(trace),
  };
}
