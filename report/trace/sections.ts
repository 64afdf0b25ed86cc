import { groupUs } from "../../profile/trace/analyse/kernels.ts";
import type { RankReport } from "../../profile/trace/analyse-rank.ts";
import type { TraceReport } from "../../profile/trace/analyse-traces.ts";
import type { Balance } from "../../profile/trace/balance.ts";
import type { Finding } from "../../profile/trace/findings/finding.ts";
import { duration, share } from "../../profile/trace/units.ts";
import {
  categorySection,
  communicationSection,
  kernelSection,
  streamSection,
  timeSection,
  utilisationTone,
} from "./device-sections.ts";
import { copySection, gapSection, launchSection, operatorSection, phaseSection, stepSection } from "./host-sections.ts";
import type { Section, Tone } from "./section.ts";

export const severityTone: Record<Finding["severity"], Tone> = {
  high: "bad",
  medium: "warn",
  low: "muted",
  info: "muted",
};

const withGpu = [
  timeSection,
  categorySection,
  kernelSection,
  launchSection,
  phaseSection,
  stepSection,
  gapSection,
  streamSection,
  communicationSection,
  copySection,
];
const withoutGpu = [phaseSection, stepSection, operatorSection, communicationSection, copySection];

/** The first rank in full, then all ranks side by side. */
export function traceSections({ ranks, balance }: TraceReport): Section[] {
  const first: RankReport = ranks[0]!;
  const sections = (first.gpuEvents > 0 ? withGpu : withoutGpu).map((section) => section(first));
  if (ranks.length > 1) sections.push(rankSection(ranks, balance));
  return sections.filter(({ lines = [], rows = [] }) => lines.length + rows.length > 0);
}

function rankSection(ranks: RankReport[], balance: Balance[]): Section {
  return {
    title: "Ranks",
    lines: balance.flatMap(describeBalance),
    header: [
      "rank",
      ">steps",
      ">mean step",
      ">span",
      ">busy",
      ">busy / span",
      ">kernels",
      ">GEMM",
      ">communication",
      ">NCCL",
      ">DeepEP",
    ],
    rows: ranks.map(
      ({ label, steps, phases, gpuSpanUs, gpuBusyUs, utilisation, kernelUs, commUs, categories, communication }) => [
        label,
        steps ?? "-",
        phases[0] ? duration(phases[0].spanUs) : "-",
        duration(gpuSpanUs),
        duration(gpuBusyUs),
        { text: share(utilisation), tone: utilisationTone(utilisation) },
        ...[kernelUs, groupUs(categories, "GEMM"), commUs, communication.ncclUs, communication.deepEpUs].map(duration),
      ],
    ),
  };
}

function describeBalance({ set, imbalanced, utilisation, gpuSpanUs, computeUs, idlest, heaviest }: Balance): string[] {
  const verdict = `${set === "." ? "" : `${set}: `}${imbalanced ? "IMBALANCED" : "Balanced"}`;
  return [
    `${verdict}: ${share(utilisation.min)} (${idlest}) to ${share(utilisation.max)} busy, over spans of ${duration(gpuSpanUs.min)} to ${duration(gpuSpanUs.max)}.`,
    `Without communication, kernel time runs from ${duration(computeUs.min)} to ${duration(computeUs.max)} (${heaviest}).`,
  ];
}
