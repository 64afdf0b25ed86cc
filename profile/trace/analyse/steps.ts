import { groupBy } from "../../../harness/group.ts";
import type { Trace } from "../read/trace.ts";
import { addToTally, type Tally } from "./kernels.ts";
import { enclosing, entry } from "./order.ts";
import { type Batch, batchOf, type Phase, stepFamilies } from "./step-names.ts";
import { Union } from "./union.ts";
import type { Work } from "./work.ts";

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

const stallUs = 10_000;

/** `tallies` has the GPU work of all the steps of each phase. */
export function findSteps(trace: Trace, work: Work, launches: number[], origin: number) {
  const found = stepAnnotations(trace);
  if (!found) return null;
  const { source, events, spans } = found;
  const { calls } = trace;
  const spanOf = enclosing(events, spans);
  const tallies = new Map<Phase, Tally>();
  const captures = calls.named(trace.text, (name) => /^(cuda|cu|hip)StreamBeginCapture/.test(name));
  const capturing = new Set(captures.map((call) => spanOf(calls, call)));
  const batchIn = (span: number): Batch => ({
    ...batchOf(trace.text(events.name[span]!)),
    ...(capturing.has(span) && { phase: "capture" }),
  });
  const tallyOf = (span: number) => entry(tallies, batchIn(span).phase, () => new Map());
  const loads = new Map(spans.map((span) => [span, { union: new Union(), tally: tallyOf(span) }]));
  for (const index of work.order) {
    const load = work.launch[index]! >= 0 && loads.get(spanOf(calls, work.launch[index]!));
    if (!load) continue;
    load.union.add(work.events, index);
    addToTally(load.tally, work, index);
  }
  const launchesOf = groupBy(launches, (call) => spanOf(calls, call));
  // Stopping the profiler leaves a last ProfilerStep that is open for a moment and holds nothing.
  const [before, last] = [spans.at(-2), spans.at(-1)!];
  const isBrief = before !== undefined && events.duration[last]! < events.duration[before]! / 10;
  if (source === "ProfilerStep" && isBrief && loads.get(last)!.union.count === 0) spans.pop();
  const list = spans.map((span): Step => {
    const { count, start, spanUs, busyUs } = loads.get(span)!.union;
    const own = launchesOf.get(span) ?? [];
    return {
      name: trace.text(events.name[span]!),
      ...batchIn(span),
      atUs: events.start[span]! - origin,
      cpuUs: events.duration[span]!,
      gpu: count > 0 ? { atUs: start - origin, spanUs, busyUs } : null,
      graphLaunchesUs: own.map((call) => calls.duration[call]!),
      launchSpanUs: Union.of(calls, own).spanUs,
      stalled: own.some((call) => calls.duration[call]! > stallUs),
    };
  });
  return { source, list, tallies };
}

function stepAnnotations(trace: Trace) {
  // Old traces file annotations as operators.
  const events = trace.annotations.length > 0 ? trace.annotations : trace.operators;
  for (const { source, pattern } of stepFamilies) {
    const spans = events.outermost(events.named(trace.text, (name) => pattern.test(name)));
    if (spans.length > 0) return { source, events, spans };
  }
}
