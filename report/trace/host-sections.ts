import { count } from "../../harness/format.ts";
import type { Gap } from "../../profile/trace/analyse/idle.ts";
import { launchSizes } from "../../profile/trace/analyse/launches.ts";
import type { Step } from "../../profile/trace/analyse/steps.ts";
import type { RankReport } from "../../profile/trace/analyse-rank.ts";
import { digits, duration, shorten, sum } from "../../profile/trace/units.ts";
import type { Section, Value } from "./section.ts";

const absent = "-";
const optional = (value: number | null | undefined, show: (value: number) => string) =>
  value === null || value === undefined ? absent : show(value);

export function launchSection({ launches, graphLaunches }: RankReport): Section {
  if (graphLaunches === 0) return { title: "Graph launches", lines: ["None."] };
  const bounds = { small: "under 1 ms", medium: "under 5 ms", large: "5 ms or more" };
  return {
    title: "Graph launches",
    lines: [`${count(graphLaunches, "launch", "launches")}, ${duration(launches.totalUs)} of CPU time.`],
    header: ["size", "", ">launches", ">time"],
    rows: launchSizes.map((size) => [
      size,
      bounds[size],
      launches.sizes[size].count,
      duration(launches.sizes[size].totalUs),
    ]),
  };
}

export function phaseSection({ phases, steps, stepSource }: RankReport): Section {
  const clock = phases[0]?.clock === "cpu" ? "their annotations" : "the GPU work that they launched";
  return {
    title: "Mean step",
    lines: steps === null ? [] : [`${count(steps, "step")} from ${stepSource} annotations, timed by ${clock}.`],
    header: ["phase", ">steps", ">tokens", ">span", ">GPU busy", ">to the next", ">steps/s", ">tokens/s"],
    rows: phases.map((it) => [
      it.phase,
      it.steps,
      optional(it.tokens, digits),
      duration(it.spanUs),
      it.clock === "gpu" ? duration(it.busyUs) : absent,
      optional(it.betweenUs, duration),
      digits(it.stepsPerSecond),
      optional(it.tokensPerSecond, digits),
    ]),
  };
}

export function stepSection({ stepList }: RankReport): Section {
  return {
    title: "Steps",
    header: [">step", "phase", ">requests", ">tokens", ">CPU", ">GPU span", ">GPU busy", "graph launches"],
    rows: stepList.map((step, index) => [
      index + 1,
      step.phase,
      step.requests ?? absent,
      step.tokens ?? absent,
      duration(step.cpuUs),
      optional(step.gpu?.spanUs, duration),
      optional(step.gpu?.busyUs, duration),
      step.stalled ? { text: `${launchesOf(step)}  STALL`, tone: "bad" } : launchesOf(step),
    ]),
    terminalRows: 20,
  };
}

function launchesOf({ graphLaunchesUs: each, launchSpanUs }: Step): string {
  if (each.length <= 1) return optional(each[0], duration);
  const longest = each.reduce((a, b) => Math.max(a, b));
  const list = each.length <= 4 ? each.map(duration).join(", ") : `${each.length} of up to ${duration(longest)}`;
  return `${list}, within ${duration(launchSpanUs)}`;
}

export function gapSection({ gaps }: RankReport): Section {
  const toned = (us: number): Value =>
    us > 1000 ? { text: duration(us), tone: us > 3000 ? "bad" : "warn" } : duration(us);
  return {
    title: "Longest idle gaps",
    lines: [
      `${count(gaps.count, "gap")}; for ${duration(gaps.awaitingLaunchUs)} the next work had yet to be launched.`,
      ...(gaps.longest.some(({ queued }) => queued)
        ? ["(queued): the next work was launched before the gap, so the wait is on the GPU's side."]
        : []),
    ],
    header: [">length", ">at", "cause"],
    rows: gaps.longest.map((gap) => [toned(gap.durationUs), duration(gap.atUs), { code: causeOf(gap), length: 100 }]),
    terminalRows: 10,
  };
}

function causeOf({ cause, parents, source, queued }: Gap): string {
  const mark = queued ? "(queued) " : "";
  if (cause === null) return `${mark}unknown`;
  const stack = [cause, ...parents.slice(0, 6)].map((name) => shorten(name)).join(" < ");
  return mark + (source && source !== cause ? `${stack}, from ${source}` : stack);
}

export function copySection({ cpuCopies: { count: calls, totalUs, blockedUs } }: RankReport): Section {
  const blocked = blockedUs > 0 ? `, ${duration(blockedUs)} of it in calls that can wait for the GPU` : "";
  const line = `${duration(totalUs)} in ${count(calls, "call")} of aten::copy_${blocked}.`;
  return { title: "CPU copies", lines: calls > 0 ? [line] : [] };
}

export function operatorSection({ topOperators }: RankReport): Section {
  const totalUs = sum(topOperators, (operator) => operator.totalUs);
  return {
    title: "Top CPU operators",
    lines: totalUs > 0 ? ["Each includes the operators that it calls."] : [],
    header: [">time", ">mean", ">calls", "name"],
    rows: topOperators.map((it) => [
      duration(it.totalUs),
      duration(it.totalUs / it.count),
      it.count,
      { code: it.name },
    ]),
  };
}
