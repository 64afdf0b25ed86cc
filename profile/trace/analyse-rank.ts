import type { UserCategory } from "../../harness/config/profile.ts";
import { count } from "../../harness/format.ts";
import { type Figures, measureTrace } from "./analyse/figures.ts";
import type { TraceFile } from "./files.ts";
import type { Finding } from "./findings/finding.ts";
import { rankFindings } from "./findings/rank.ts";
import { readTrace, type Trace } from "./read/trace.ts";

export interface RankTask {
  file: TraceFile;
  categories: UserCategory[];
  topN: number;
}

export interface RankReport extends TraceFile, Figures {
  findings: Finding[];
  /** What the trace lacks, and how that limits the figures. */
  notes: string[];
}

export async function analyseRank({ file, categories, topN }: RankTask, signal?: AbortSignal): Promise<RankReport> {
  const trace = await readTrace(file.path, signal);
  const figures = measureTrace(trace, categories, topN);
  const report: RankReport = {
    ...file,
    rank: file.rank ?? figures.hardware.rank,
    ...figures,
    topKernels: figures.topKernels.slice(0, topN),
    findings: rankFindings(figures),
    notes: notesOn(trace, figures),
  };
  // Traces hold nanoseconds; digits beyond them are the noise of summing doubles.
  return JSON.parse(JSON.stringify(report), (key, value) =>
    typeof value === "number" && key.endsWith("Us") ? Math.round(value * 1000) / 1000 : value,
  );
}

function notesOn(trace: Trace, { gpuEvents, unlinkedGpuEvents, steps, stepList, launches }: Figures): string[] {
  const captures = stepList.filter(({ phase }) => phase === "capture").length;
  const others = [...trace.otherCategories].filter(([category]) => category !== "Trace" && category !== "");
  const uncounted = others.slice(0, 5).map(([category, events]) => `${category} (${events})`);
  return [
    gpuEvents === 0 &&
      "No GPU events: this trace has no kernels, copies or fills, so every GPU figure is 0. " +
        (uncounted.length > 0 ? `These categories are not counted as GPU work: ${uncounted.join(", ")}. ` : "") +
        "If the job ran on a GPU, profile a worker with GPU activity on, while requests are running.",
    steps === null && "No step annotations, so there are no figures per step.",
    captures > 0 &&
      `${count(captures, "step")} captured a graph, whose kernels are recorded and do not run: left out of the mean step.`,
    unlinkedGpuEvents > 0 &&
      `${count(unlinkedGpuEvents, "GPU event")} without a launch call in the file: counted as busy, but in no step.`,
    launches.unrecorded > 0 &&
      `${count(launches.unrecorded, "graph launch", "graph launches")} without kernels in the file: any that ran during the capture count as idle time.`,
    trace.untimed > 0 && `${count(trace.untimed, "complete event")} without a valid time and duration: left out.`,
  ].filter((note) => note !== false);
}
