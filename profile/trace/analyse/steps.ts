import type { Events } from "../read/events.ts";
import type { Trace } from "../read/trace.ts";
import { enclosing } from "./enclosing.ts";
import { type Batch, batchOf, type StepSource, stepFamilies } from "./step-names.ts";
import { coverage, splitBy, type Work } from "./work.ts";

export interface Step extends Batch {
  name: string;
  /** When the annotation starts, and how long it lasts. */
  atUs: number;
  cpuUs: number;
  /** The GPU work that the step launched, which may all run after the annotation ends. */
  gpu: { atUs: number; spanUs: number; busyUs: number } | null;
  graphLaunchesUs: number[];
  /** The first graph launch's start to the last one's end. */
  launchSpanUs: number;
  stalled: boolean;
}

export interface Steps {
  source: StepSource;
  list: Step[];
  /** The GPU events of each step, in time order. */
  work: number[][];
}

const stallUs = 10_000;

export function findSteps(trace: Trace, work: Work, launches: number[], origin: number): Steps | null {
  const found = stepAnnotations(trace);
  if (!found) return null;
  const { source, events, spans } = found;
  const { calls } = trace;
  const spanOf = enclosing(events, spans);
  const workOf = splitBy(work.order, (index) => (work.launch[index]! < 0 ? -1 : spanOf(calls, work.launch[index]!)));
  const launchesOf = splitBy(launches, (call) => spanOf(calls, call));
  // Stopping the profiler leaves a last ProfilerStep that is open for a moment and holds nothing.
  const [before, last] = [spans.at(-2), spans.at(-1)!];
  const isBrief = before !== undefined && events.duration[last]! < events.duration[before]! / 10;
  if (source === "ProfilerStep" && isBrief && !workOf.has(last)) spans.pop();
  const list = spans.map((span): Step => {
    const name = trace.text(events.name[span]!);
    const { start, spanUs, busyUs } = coverage(work.events, workOf.get(span) ?? []);
    const own = launchesOf.get(span) ?? [];
    return {
      name,
      ...batchOf(name),
      atUs: events.start[span]! - origin,
      cpuUs: events.duration[span]!,
      gpu: workOf.has(span) ? { atUs: start - origin, spanUs, busyUs } : null,
      graphLaunchesUs: own.map((call) => calls.duration[call]!),
      launchSpanUs: coverage(calls, own).spanUs,
      stalled: own.some((call) => calls.duration[call]! > stallUs),
    };
  });
  return { source, list, work: spans.map((span) => workOf.get(span) ?? []) };
}

function stepAnnotations(trace: Trace): { source: StepSource; events: Events; spans: number[] } | undefined {
  // Old traces file annotations as operators.
  const events = trace.annotations.length > 0 ? trace.annotations : trace.operators;
  for (const { source, pattern } of stepFamilies) {
    const spans = events.outermost(events.named(trace.text, (name) => pattern.test(name)));
    if (spans.length > 0) return { source, events, spans };
  }
}
