import { GoldensError } from "../../harness/errors.ts";
import type { GroupCost } from "./analyse/kernels.ts";
import type { PhaseSummary } from "./analyse/phases.ts";
import type { Phase } from "./analyse/step-names.ts";
import type { Step } from "./analyse/steps.ts";
import type { RankReport } from "./analyse-rank.ts";
import { dominantGap } from "./findings/host.ts";
import { digits, duration, sum } from "./units.ts";

export interface Difference {
  referenceUs: number;
  portUs: number;
  /** Positive where the port is slower. */
  lostUs: number;
}

/** A group of kernels, or `idle`, `overlap`, `between steps` or `annotated CPU time`. */
export interface Part extends Difference {
  name: string;
  reference?: GroupCost;
  port?: GroupCost;
}

/** The mean step of a phase on both sides. Its parts add up to its time, and the largest loss comes first. */
export interface PhaseDifference extends Difference {
  name: string;
  steps: { reference: number; port: number };
  tokens: { reference: number | null; port: number | null };
  parts: Part[];
  /** The first step against the first, and so on. */
  pairs: Difference[];
}

export interface TraceComparison {
  /** The reference, then the port. */
  ranks: [RankReport, RankReport];
  phases: PhaseDifference[];
  notes: string[];
}

type Side = Pick<PhaseSummary, "steps" | "tokens" | "spanUs" | "busyUs" | "betweenUs" | "groups"> & {
  clock: "gpu" | "cpu";
  spans: number[];
};

export function compareRanks(reference: RankReport, port: RankReport): TraceComparison {
  const ranks: TraceComparison["ranks"] = [reference, port];
  const idle = ranks.filter((rank) => rank.gpuEvents === 0);
  const paired = pairPhases(reference, port).filter(([a, b]) => a.clock === b.clock && (a.clock === "gpu" || idle[1]));
  if (idle[0] && paired.length === 0)
    throw new GoldensError(
      `${idle[0].path} has no GPU events, and the other trace has no steps that are timed as its own are`,
    );
  const phases = paired.map(([a, b]) =>
    differ(a.phase === "step" ? b.phase : a.phase, side(reference, a), side(port, b)),
  );
  if (phases.length === 0) phases.push(differ("whole trace", whole(reference), whole(port)));
  return { ranks, phases, notes: notesOn(ranks, phases, paired) };
}

/** Like goes with like. Steps that name no phase go with the other side's, if it has just one. */
function pairPhases({ phases: left }: RankReport, { phases: right }: RankReport): [PhaseSummary, PhaseSummary][] {
  const lone = left.length === 1 && right.length === 1;
  const match = (a: Phase, b: Phase) => a === b || (lone && (a === "step" || b === "step"));
  return left.flatMap((a) =>
    right.filter((b) => match(a.phase, b.phase)).map((b): [PhaseSummary, PhaseSummary] => [a, b]),
  );
}

function side({ stepList }: RankReport, summary: PhaseSummary): Side {
  const spanOf = (step: Step) => (summary.clock === "cpu" ? step.cpuUs : (step.gpu?.spanUs ?? []));
  return { ...summary, spans: stepList.filter(({ phase }) => phase === summary.phase).flatMap(spanOf) };
}

function whole({ gpuSpanUs: spanUs, gpuBusyUs: busyUs, groups }: RankReport): Side {
  return { clock: "gpu", steps: 0, tokens: null, spanUs, busyUs, betweenUs: null, groups, spans: [] };
}

function differ(name: string, a: Side, b: Side): PhaseDifference {
  const of = (value: (side: Side) => number) => difference(value(a), value(b));
  const kernelParts = [...new Set([...a.groups, ...b.groups].map(({ group }) => group))].map((name): Part => {
    const [reference, port] = [a, b].map(({ groups }) => groups.find(({ group }) => group === name));
    return { name, ...difference(reference?.us ?? 0, port?.us ?? 0), reference, port };
  });
  const between = (side: Side) => (a.betweenUs === null || b.betweenUs === null ? 0 : side.betweenUs!);
  // Where a step starts before the last one ends, the time that they share is not idle time of both.
  const idle = (side: Side) => side.spanUs - side.busyUs + Math.min(0, between(side));
  const otherParts: Part[] = [
    { name: a.clock === "gpu" ? "idle" : "annotated CPU time", ...of(idle) },
    { name: "overlap", ...of((side) => side.busyUs - sum(side.groups, ({ us }) => us)) },
    { name: "between steps", ...of((side) => Math.max(0, between(side))) },
  ].filter(({ referenceUs, portUs }) => Math.abs(referenceUs) + Math.abs(portUs) >= 0.01);
  return {
    name,
    ...of((side) => side.spanUs + between(side)),
    steps: { reference: a.steps, port: b.steps },
    tokens: { reference: a.tokens, port: b.tokens },
    parts: [...kernelParts, ...otherParts].sort((x, y) => y.lostUs - x.lostUs),
    pairs: a.spans.slice(0, b.spans.length).map((us, index) => difference(us, b.spans[index]!)),
  };
}

function difference(...times: [number, number]): Difference {
  // Sums that should cancel leave a rounding error, far below the nanosecond that traces resolve.
  const [referenceUs = 0, portUs = 0] = times.map((us) => (Math.abs(us) < 1e-4 ? 0 : us));
  return { referenceUs, portUs, lostUs: portUs - referenceUs };
}

function notesOn(ranks: RankReport[], phases: PhaseDifference[], paired: PhaseSummary[][]): string[] {
  const names = ranks.map((rank) => rank.phases.map(({ phase }) => phase).join(", ") || "none");
  const [left, right] = ranks.map(({ hardware }) => hardware.worldSize);
  const unpaired = ranks.some((rank) => rank.phases.length > paired.length);
  const batches = phases.flatMap(({ name, tokens: { reference, port } }) =>
    reference && port && Math.abs(port / reference - 1) > 0.05
      ? `The mean ${name} step has ${digits(reference)} tokens in the reference and ${digits(port)} in the port, so the work differs.`
      : [],
  );
  return [
    paired.length === 0 &&
      `No steps are alike (reference: ${names[0]}; port: ${names[1]}), so whole traces are compared. That is fair only if both hold the same work.`,
    paired.length > 0 &&
      unpaired &&
      `Phases on one side only are left out (reference: ${names[0]}; port: ${names[1]}).`,
    ranks[0]!.gpuEvents === 0 && "No GPU events in either trace: only the steps' CPU time is compared.",
    !!left &&
      !!right &&
      left !== right &&
      `The reference ran on ${left} ranks and the port on ${right}; one of each is compared.`,
    ...batches,
    ...ranks.flatMap((rank, side) => caveats(rank).map((note) => `${side === 0 ? "Reference" : "Port"}: ${note}`)),
  ].filter((note) => note !== false);
}

/** What the report on one trace alone would warn of. */
function caveats(rank: RankReport): string[] {
  const gap = dominantGap(rank);
  if (!gap) return rank.notes;
  const size = `One gap is ${duration(gap.durationUs)} of the ${duration(rank.gpuIdleUs)} that the GPU is idle`;
  return [...rank.notes, `${size}, so the times may not be typical. Run \`goldens trace\` on it alone for the cause.`];
}
