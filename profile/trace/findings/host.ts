import { count } from "../../../harness/format.ts";
import type { Figures } from "../analyse/figures.ts";
import { canBlock } from "../analyse/host.ts";
import type { Gap } from "../analyse/idle.ts";
import { duration, share, shorten } from "../units.ts";
import type { Rule } from "./finding.ts";

const busyEnough = 0.9;

export const lowUtilisation: Rule = (figures) => {
  const { utilisation, gpuIdleUs, gpuSpanUs, gaps } = figures;
  if (gaps.count === 0 || utilisation >= busyEnough) return;
  return {
    id: "low-utilisation",
    severity: utilisation < 0.8 ? "high" : "medium",
    summary: `The GPU is idle for ${duration(gpuIdleUs)} of ${duration(gpuSpanUs)} (${share(utilisation)} busy), in ${count(gaps.count, "gap")}.`,
    advice: idleAdvice(figures),
    costUs: gpuIdleUs,
  };
};

/** The gap that is most of the idle time, where that time matters. */
export function dominantGap({ gaps, gpuIdleUs, utilisation }: Figures): Gap | undefined {
  return gaps.longest.find(({ durationUs }) => utilisation < busyEnough && durationUs > gpuIdleUs / 2);
}

function idleAdvice(figures: Figures): string {
  const { gpuIdleUs, gaps, graphLaunches, launches, kernels, stepList } = figures;
  if (launches.unrecorded > graphLaunches / 2)
    return `The profiler recorded no kernels for ${launches.unrecorded} of the graph launches, so the GPU may be busier than this. Profile with a newer driver, or with graphs off.`;
  const longest = dominantGap(figures);
  if (longest) return `One gap is ${duration(longest.durationUs)} of that. ${gapAdvice(longest)}`;
  if (gaps.awaitingLaunchUs <= gpuIdleUs / 2)
    return `Late launches explain only ${duration(gaps.awaitingLaunchUs)} of it. Look for waits between streams, and for many short kernels.`;
  const late = `For ${duration(gaps.awaitingLaunchUs)} of it the CPU had not yet launched the next work.`;
  if (stepList.some(({ phase }) => phase === "empty"))
    return `${late} Some steps scheduled no tokens: profile under a steadier load.`;
  return graphLaunches === 0
    ? `${late} All ${count(kernels, "kernel")} were launched one by one: capture them in graphs, or give each more work.`
    : `${late} Start with the causes of the longest gaps.`;
}

function gapAdvice({ cause, parents, queued }: Gap): string {
  if (queued) return "The next work was already queued, so the GPU waited on another stream or device.";
  if (cause === null) return "No CPU event covers most of it: profile with CPU activity and stacks on.";
  const place = shorten(cause, 70) + (parents[0] ? ` under ${shorten(parents[0], 70)}` : "");
  return canBlock(cause)
    ? `The CPU was blocked in ${place}. That call waits for earlier GPU work, which may lie outside this trace; if not, take it off the step's path.`
    : `The CPU was in ${place}: shorten that, or overlap it with GPU work.`;
}

export const launchStalls: Rule = ({ launches, graphLaunches }) => {
  const { count: stalls, totalUs } = launches.sizes.large;
  if (stalls === 0) return;
  return {
    id: "launch-stalls",
    severity: "high",
    summary: `${stalls} of ${count(graphLaunches, "graph launch", "graph launches")} took 5 ms or more: mean ${duration(totalUs / stalls)}, total ${duration(totalUs)}.`,
    advice:
      "Check whether they line up with idle gaps. If so, compare with graphs off, pad batches to the captured sizes, or use larger batches.",
    costUs: totalUs,
  };
};

export const cpuCopies: Rule = ({ cpuCopies: { count: copies, totalUs, blockedUs } }) => {
  if (totalUs <= 100_000) return;
  return {
    id: "cpu-copies",
    severity: "medium",
    summary: `aten::copy_ holds the CPU for ${duration(totalUs)} in ${count(copies, "call")}.`,
    advice:
      blockedUs > totalUs / 2
        ? `${duration(blockedUs)} of that is in runtime calls that wait for the GPU, so the copies themselves may be quick. Use pinned memory with non_blocking=True, or keep the values on the device.`
        : `Only ${duration(blockedUs)} of that waits for the GPU. Record shapes and stacks to see which tensors are copied or converted.`,
    costUs: totalUs,
  };
};
