import { count } from "../../harness/format.ts";
import type { RankReport } from "../../profile/trace/analyse-rank.ts";
import { duration, ratio, share } from "../../profile/trace/units.ts";
import type { Section, Tone } from "./section.ts";

export function describeHardware({ hardware, events }: Pick<RankReport, "hardware" | "events">): string {
  const { devices, name, memoryBytes, multiprocessors, ncclVersion, rank, worldSize, processGroups } = hardware;
  return [
    devices > 0 && `${devices} × ${name ?? "unnamed GPU"}`,
    memoryBytes && `${Math.round(memoryBytes / 2 ** 30)} GiB`,
    multiprocessors && `${multiprocessors} SMs`,
    hardware.runtime,
    ncclVersion && `NCCL ${ncclVersion}`,
    hardware.backend && `${hardware.backend} backend`,
    rank !== null && `rank ${rank}${worldSize ? ` of ${worldSize}` : ""}`,
    processGroups && count(processGroups, "process group"),
    count(events, "event"),
  ]
    .filter(Boolean)
    .join(", ");
}

export function utilisationTone(utilisation: number): Tone {
  return utilisation >= 0.8 ? "good" : utilisation >= 0.5 ? "warn" : "bad";
}

export function timeSection({ gpuBusyUs, gpuIdleUs, gpuSpanUs, wallUs, utilisation }: RankReport): Section {
  const idle = ratio(gpuIdleUs, gpuSpanUs);
  return {
    title: "GPU time",
    lines: [`The GPU's work spans ${duration(gpuSpanUs)} of the trace's ${duration(wallUs)}.`],
    header: ["", "", ">share", ">time"],
    rows: [
      ["busy", { bar: utilisation, tone: utilisationTone(utilisation) }, share(utilisation), duration(gpuBusyUs)],
      ["idle", { bar: idle, tone: "muted" }, share(idle), duration(gpuIdleUs)],
    ],
  };
}

export function categorySection({ categories, kernels, kernelUs }: RankReport): Section {
  return {
    title: "Kernel time by category",
    lines: [`${duration(kernelUs)} in ${count(kernels, "kernel")}.`],
    header: ["category", "", ">share", ">time", ">calls"],
    rows: categories.map((it) => [it.name, { bar: it.share }, share(it.share), duration(it.totalUs), it.count]),
  };
}

export function kernelSection({ topKernels }: RankReport): Section {
  return {
    title: "Top kernels",
    header: [">share", ">time", ">mean", ">calls", "name"],
    rows: topKernels.map((it) => [
      share(it.share),
      duration(it.totalUs),
      duration(it.meanUs),
      it.count,
      { code: it.name },
    ]),
  };
}

export function streamSection({ streams }: RankReport): Section {
  return {
    title: "Streams",
    header: [">device", ">stream", ">events", ">time", ">share", ">span", ">time / span", "role"],
    rows: streams.map(({ device, stream, events, totalUs, spanUs, use, role, ...it }) => {
      return [device, stream, events, duration(totalUs), share(it.share), duration(spanUs), share(use), role];
    }),
    terminalRows: 16,
  };
}

export function communicationSection({ communication, commUs, kernelUs }: RankReport): Section {
  const { ncclUs, deepEpUs, otherUs, glooUs, exposedUs } = communication;
  const kinds = { "NCCL or RCCL": ncclUs, DeepEP: deepEpUs, "custom and fused": otherUs };
  return {
    title: "Communication",
    lines: [
      commUs > 0
        ? `${duration(commUs)}, ${share(communication.share)} of kernel time; ${duration(exposedUs)} with nothing else running.`
        : "No collective kernels.",
      ...(glooUs > 0 ? [`Gloo takes ${duration(glooUs)} on the CPU.`] : []),
    ],
    header: ["kernels", ">time", ">share"],
    rows: Object.entries(kinds).flatMap(([kind, us]) => (us > 0 ? [[kind, duration(us), share(us / kernelUs)]] : [])),
  };
}
