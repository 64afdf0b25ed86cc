import { terminalText } from "../../harness/terminal.ts";
import { launchSizes } from "../../profile/trace/analyse/launches.ts";
import type { RankReport } from "../../profile/trace/analyse-rank.ts";
import type { TraceReport } from "../../profile/trace/analyse-traces.ts";
import type { TraceComparison } from "../../profile/trace/compare.ts";
import { duration, ratio, sum } from "../../profile/trace/units.ts";
import { paint, table } from "../terminal/table.ts";
import { comparisonSections, headline } from "./comparison-sections.ts";
import { describeHardware } from "./device-sections.ts";
import { drawSection, toneStyle, wrap } from "./draw-terminal.ts";
import { severityTone, traceSections } from "./sections.ts";

const stripColumns = 70;

export function renderTrace(report: TraceReport): string {
  const rank = report.ranks[0]!;
  return terminalText([
    paint("bold", rank.path),
    ...wrap(describeHardware(rank)),
    ...notes(rank.notes),
    ...strip(rank),
    ...traceSections(report).flatMap(drawSection),
    // Last, because that is what stays on the screen.
    ...findings(rank),
  ]);
}

export function renderTraceComparison(comparison: TraceComparison): string {
  const sides = comparison.ranks.flatMap((rank, side) => [
    [side === 0 ? "reference" : "port", rank.path],
    ["", describeHardware(rank)],
  ]);
  return terminalText([
    ...table(sides),
    ...comparisonSections(comparison).flatMap(drawSection),
    ...notes(comparison.notes),
    "",
    ...comparison.phases.flatMap((phase) => wrap(headline(phase)).map((line) => paint("bold", line))),
  ]);
}

function notes(texts: string[]): string[] {
  return texts.length > 0 ? ["", ...texts.flatMap((note) => wrap(note).map((line) => paint("yellow", line)))] : [];
}

function strip({ gaps: { activity }, launches, gpuSpanUs }: RankReport): string[] {
  if (activity.length === 0) return [];
  const slices = activity.length / stripColumns;
  const load = Array.from({ length: stripColumns }, (_, column) => {
    const busy = sum(activity.slice(column * slices, (column + 1) * slices), Number) / slices;
    return " ▁▂▃▄▅▆▇█"[Math.ceil(busy * 8 - 1e-9)];
  });
  const marks = new Array<number>(stripColumns).fill(0);
  for (const { atUs, size } of launches.timeline) {
    const column = Math.min(stripColumns - 1, Math.max(0, Math.floor(ratio(atUs, gpuSpanUs) * stripColumns)));
    marks[column] = Math.max(marks[column]!, launchSizes.indexOf(size) + 1);
  }
  const launchRow = `  graph launches |${marks.map((mark) => " .o#"[mark]).join("")}|  . small  o medium  # large`;
  return [
    "",
    paint("bold", "Timeline"),
    `  GPU busy       |${load.join("")}|`,
    ...(launches.timeline.length > 0 ? [launchRow] : []),
    paint("dim", `${" ".repeat(17)}0${duration(gpuSpanUs).padStart(stripColumns + 1)}`),
  ];
}

function findings({ findings: list }: RankReport): string[] {
  const indent = " ".repeat(10);
  const entries = list.flatMap(({ severity, summary, advice }) => {
    const [first = "", ...rest] = wrap(summary, indent);
    const mark = paint(toneStyle[severityTone[severity]], severity.toUpperCase().padEnd(8));
    return [`  ${mark}${first.trimStart()}`, ...rest, ...wrap(advice, indent).map((line) => paint("dim", line))];
  });
  return list.length > 0 ? ["", paint("bold", "Bottlenecks"), ...entries] : [];
}
