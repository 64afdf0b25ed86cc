import { count } from "../../../harness/format.ts";
import { groupUs, type KernelTime } from "../analyse/kernels.ts";
import { digits, duration, ratio, share, shorten, sum } from "../units.ts";
import type { Rule } from "./finding.ts";

const named = ({ name, count: calls, meanUs }: KernelTime) =>
  `${shorten(name, 70)} (${count(calls, "call")} of ${duration(meanUs)})`;

export const deepEpDispatch: Rule = ({ categories }) => {
  const dispatch = categories.find(({ name }) => name === "DeepEP dispatch");
  if (!dispatch || dispatch.share <= 0.15) return;
  return {
    id: "deepep-dispatch",
    severity: "high",
    summary: `DeepEP dispatch takes ${share(dispatch.share)} of kernel time: ${count(dispatch.count, "call")} of ${duration(dispatch.totalUs / dispatch.count)}.`,
    advice:
      "Dispatch includes waiting for the slowest rank: see --all-ranks. Then check NVLink use and low-latency mode, or lower the expert-parallel degree.",
    costUs: dispatch.totalUs,
  };
};

export const collectives: Rule = ({ communication, commUs, kernelUs, gpuBusyUs, topKernels }) => {
  const { exposedUs, deepEpUs } = communication;
  if (ratio(commUs - deepEpUs, kernelUs) <= 0.15) return;
  return {
    id: "communication",
    severity: ratio(exposedUs, gpuBusyUs) > 0.15 ? "high" : "low",
    summary: `Collectives take ${share(communication.share)} of kernel time, and for ${duration(exposedUs)} nothing overlaps them.`,
    advice: `The costliest is ${named(topKernels.find(({ group }) => group === "communication")!)}. A collective includes waiting for the slowest rank: see --all-ranks, and time the link alone with goldens bench allreduce.`,
    costUs: exposedUs,
  };
};

export const moeRouting: Rule = ({ topKernels, kernelUs }) => {
  const routing = topKernels.filter(({ group }) => group === "routing");
  const totalUs = groupUs(routing, "routing");
  if (ratio(totalUs, kernelUs) <= 0.05) return;
  return {
    id: "moe-routing",
    severity: "medium",
    summary: `Routing and top-k take ${share(totalUs / kernelUs)} of kernel time, at a mean of ${duration(totalUs / sum(routing, (kernel) => kernel.count))}.`,
    advice: `Look for a cheaper or fused form of ${named(routing[0]!)}.`,
    costUs: totalUs,
  };
};

export const tinyKernels: Rule = ({ topKernels, kernelUs }) => {
  const leading = topKernels.slice(0, 30);
  const tiny = leading.filter(({ meanUs }) => meanUs < 3);
  if (tiny.length <= 5) return;
  const totalUs = sum(tiny, (kernel) => kernel.totalUs);
  return {
    id: "tiny-kernels",
    severity: "low",
    summary: `${tiny.length} of the top ${leading.length} kernels average under 3 µs, and take ${share(ratio(totalUs, kernelUs))} of kernel time.`,
    advice: `Fuse them with their neighbours, starting with ${named(tiny[0]!)}.`,
    costUs: totalUs,
  };
};

/** Up to about this many rows, a GEMM on a data-centre GPU is bound by reading its weights. */
const memoryBoundTokens = 128;

export const general: Rule = ({ phases: [phase], categories: [largest], topKernels }) => {
  if (!largest) return;
  const rate = phase?.tokensPerSecond ? `, or ${digits(phase.tokensPerSecond)} tokens/s` : "";
  const kind = phase?.phase === "step" ? "" : `${phase?.phase} `;
  const pace = phase ? `A ${kind}step takes ${duration(phase.spanUs + (phase.betweenUs ?? 0))}${rate}. ` : "";
  const tokens = phase?.phase === "decode" ? phase.tokens : null;
  const kernel = topKernels.find(({ category }) => category === largest.name)!;
  const batching =
    tokens !== null && tokens <= memoryBoundTokens && largest.group === "GEMM"
      ? ` At ${count(Math.round(tokens), "token")} a step GEMMs mostly read weights, so larger batches or speculative decoding should raise throughput.`
      : "";
  return {
    id: "general",
    severity: "info",
    summary: `${pace}The largest category is ${largest.name}, with ${share(largest.share)} of kernel time.`,
    advice: `Its costliest kernel is ${named(kernel)}.${batching}`,
    costUs: largest.totalUs,
  };
};
