import type { Figures } from "../analyse/figures.ts";
import { collectives, deepEpDispatch, general, moeRouting, tinyKernels } from "./device.ts";
import { type Finding, severities } from "./finding.ts";
import { cpuCopies, launchStalls, lowUtilisation } from "./host.ts";

const rules = [lowUtilisation, launchStalls, deepEpDispatch, collectives, moeRouting, cpuCopies, tinyKernels, general];

export function rankFindings(figures: Figures): Finding[] {
  return rules
    .flatMap((rule) => rule(figures) ?? [])
    .sort((a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity) || b.costUs - a.costUs);
}
