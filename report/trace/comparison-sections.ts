import type { Difference, PhaseDifference, TraceComparison } from "../../profile/trace/compare.ts";
import { digits, duration, ratio, sum } from "../../profile/trace/units.ts";
import type { Section, Value } from "./section.ts";

const subject = ({ name, steps }: PhaseDifference) =>
  steps.reference === 0 ? "the whole trace" : name === "step" ? "a step" : `a ${name} step`;

/** Where the port loses time in one phase, in a sentence. */
export function headline(phase: PhaseDifference): string {
  const { referenceUs, portUs, lostUs, parts } = phase;
  const factor = referenceUs > 0 ? ` (${(portUs / referenceUs).toFixed(2)}×)` : "";
  const times = `${duration(portUs)} on the port and ${duration(referenceUs)} on the reference${factor}`;
  const losses = parts.filter((part) => part.lostUs > Math.max(referenceUs / 200, parts[0]!.lostUs / 10)).slice(0, 3);
  const where = losses.map((part) => `${duration(part.lostUs)} in ${part.name}`).join(", ");
  const verdict = where ? `${lostUs > 0 ? "It loses" : "It still loses"} ${where}.` : "It loses nowhere.";
  return `${subject(phase).replace(/^./, (letter) => letter.toUpperCase())} takes ${times}. ${verdict}`;
}

function cells({ referenceUs, portUs, lostUs }: Difference): Value[] {
  const text = `${lostUs > 0 ? "+" : ""}${duration(lostUs)}`;
  const tone = Math.abs(lostUs) <= Math.abs(referenceUs) / 100 ? "muted" : lostUs > 0 ? "bad" : "good";
  return [
    duration(referenceUs),
    duration(portUs),
    { text, tone },
    referenceUs >= 0.01 && portUs >= 0 ? `${(portUs / referenceUs).toFixed(2)}×` : "-",
  ];
}

export function comparisonSections({ phases }: TraceComparison): Section[] {
  const header = [">reference", ">port", ">lost", ">ratio"];
  return phases
    .flatMap((phase): Section[] => {
      const { steps, parts, pairs } = phase;
      const allLostUs = sum(parts, ({ lostUs }) => Math.max(0, lostUs));
      return [
        {
          title: `Time in ${subject(phase)}`,
          lines:
            steps.reference > 0
              ? [`The mean of ${steps.reference} on the reference, and of ${steps.port} on the port.`]
              : [],
          header: ["part", ...header, ">calls", "share of the loss"],
          rows: [
            ...parts.map((part): Value[] => [
              part.name,
              ...cells(part),
              part.reference || part.port
                ? `${digits(part.reference?.calls ?? 0)} → ${digits(part.port?.calls ?? 0)}`
                : "",
              { bar: ratio(Math.max(0, part.lostUs), allLostUs), tone: "bad" },
            ]),
            ["total", ...cells(phase), "", ""],
          ],
        },
        {
          title: `Kernels behind the losses in ${subject(phase)}`,
          header: ["part", "side", ">time", "name"],
          rows: parts
            .filter(({ lostUs }) => lostUs > allLostUs / 20)
            .flatMap((part) =>
              (["reference", "port"] as const).flatMap((side) =>
                (part[side]?.kernels ?? []).map(({ name, us }) => [part.name, side, duration(us), { code: name }]),
              ),
            ),
        },
        {
          title: `Step by step (${phase.name})`,
          header: [">step", ...header],
          rows: pairs.length > 1 ? pairs.map((pair, index) => [index + 1, ...cells(pair)]) : [],
          terminalRows: 20,
        },
      ];
    })
    .filter(({ rows = [] }) => rows.length > 0);
}
