import type { Trace } from "../read/trace.ts";
import { sum } from "../units.ts";
import { categoryOf } from "./categories.ts";
import type { KernelTime } from "./kernels.ts";
import { Union } from "./union.ts";
import { isCommunication, type Work } from "./work.ts";

export function findCommunication(trace: Trace, work: Work, kernels: KernelTime[], busyUs: number) {
  const collectives = kernels.filter(({ group }) => group === "communication");
  const libraryUs = (test: (library: string) => boolean) =>
    sum(collectives, ({ name, totalUs }) => (test(categoryOf(name).name.split(" ")[0]!) ? totalUs : 0));
  const computing = new Union();
  for (const index of work.order) if (!isCommunication(work, index)) computing.add(work.events, index);
  return {
    /** NCCL and RCCL; DeepEP; and the rest, such as custom and fused all-reduces. */
    ncclUs: libraryUs((library) => library === "NCCL"),
    deepEpUs: libraryUs((library) => library === "DeepEP"),
    otherUs: libraryUs((library) => library !== "NCCL" && library !== "DeepEP"),
    /** The part of all kernel time that those three take. */
    share: sum(collectives, ({ share }) => share),
    /** The time in which the GPU does nothing else. */
    exposedUs: busyUs - computing.busyUs,
    /** Gloo runs on the CPU, so it is in none of the figures above. */
    glooUs: sum([trace.annotations, trace.operators], (events) =>
      events.totalUs(events.outermost(events.named(trace.text, (name) => /gloo/i.test(name)))),
    ),
  };
}
