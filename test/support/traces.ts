import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { trace } from "../../api/profile.ts";
import { scratch } from "./folders.ts";

let correlation = 0;

export const cpu = (cat, name, ts, dur, more = {}) => ({ ph: "X", cat, name, pid: 100, tid: 100, ts, dur, ...more });
export const note = (name, ts, dur, more = {}) => cpu("user_annotation", name, ts, dur, more);
export const kernel = (name, ts, dur, more = {}) => cpu("kernel", name, ts, dur, { pid: 0, tid: 7, ...more });

/** A launch call, and the GPU events that it starts. */
export function launch(name, ts, dur, work, more = {}) {
  const args = { correlation: ++correlation };
  return [cpu("cuda_runtime", name, ts, dur, { args, ...more }), ...work.map((event) => ({ ...event, args }))];
}

/** Decode steps of 32 requests, 1,000 µs apart, each one graph of the given kernels that runs after its annotation. */
export function decodeSteps(count, kernels: Record<string, number>) {
  return Array.from({ length: count }, (_, step) => {
    let time = step * 1000 + 100;
    const work = Object.entries(kernels).map(([name, us]) => {
      time += us;
      return kernel(name, time - us, us);
    });
    return [
      note("execute_context_0(0)_generation_32(32)", step * 1000, 50),
      ...launch("cudaGraphLaunch", step * 1000 + 10, 20, work),
    ];
  }).flat();
}

export function saveTrace(events, { folder = scratch(), name = "a.trace.json", ...header } = {}) {
  writeFileSync(join(folder, name), JSON.stringify({ traceEvents: events.flat(), ...header }));
  return join(folder, name);
}

export const analyse = async (events, options = {}) => (await trace({ path: saveTrace(events), ...options })).ranks[0];
