import { groupBy } from "../../../harness/group.ts";
import { median } from "../../../harness/select.ts";
import { ratio, sum } from "../units.ts";
import { costByGroup, type Tally } from "./kernels.ts";
import type { Phase } from "./step-names.ts";
import type { Step } from "./steps.ts";

export type PhaseSummary = ReturnType<typeof summarisePhases>[number];

/** The mean step of each phase. Steps are timed by their GPU work, or by their annotations where no step has any. */
export function summarisePhases(list: Step[], tallies: Map<Phase, Tally>) {
  const clock: "gpu" | "cpu" = list.some(({ gpu }) => gpu) ? "gpu" : "cpu";
  const timeOf = (step: Step) => step.gpu ?? { atUs: step.atUs, spanUs: step.cpuUs, busyUs: 0 };
  const isTimed = (step?: Step) =>
    step !== undefined && !["empty", "capture"].includes(step.phase) && (clock === "cpu" || step.gpu !== null);
  const timed = [...list.keys()].filter((index) => isTimed(list[index]));
  const phases = [...groupBy(timed, (index) => list[index]!.phase)].map(([phase, members]) => {
    const mean = (value: (step: Step) => number) => sum(members, (index) => value(list[index]!)) / members.length;
    // A median, because a server that waits for requests leaves a few long pauses that say nothing of its speed.
    const pauses = members
      .filter((index) => isTimed(list[index + 1]))
      .map((index) => timeOf(list[index + 1]!).atUs - timeOf(list[index]!).atUs - timeOf(list[index]!).spanUs);
    const betweenUs = pauses.length > 0 ? median(pauses) : null;
    const spanUs = mean((step) => timeOf(step).spanUs);
    const tokens = members.every((index) => list[index]!.tokens !== null) ? mean((step) => step.tokens!) : null;
    const stepsPerSecond = ratio(1e6, spanUs + (betweenUs ?? 0));
    return {
      phase,
      steps: members.length,
      clock,
      tokens,
      spanUs,
      busyUs: mean((step) => timeOf(step).busyUs),
      /** The median time from a step's end to the next one's start; null without a next step. */
      betweenUs,
      stepsPerSecond,
      /** Of this rank's batch, which the ranks of a tensor-parallel group share. */
      tokensPerSecond: tokens === null ? null : tokens * stepsPerSecond,
      groups: costByGroup(tallies.get(phase)!, members.length),
    };
  });
  return phases.sort((a, b) => b.steps * b.spanUs - a.steps * a.spanUs);
}
