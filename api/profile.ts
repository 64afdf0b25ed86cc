import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { analyseTraces, type RankChoice, type TraceReport } from "../profile/trace/analyse-traces.ts";
import { compareRanks, type TraceComparison } from "../profile/trace/compare.ts";

export type { TraceComparison, TraceReport };

export interface TraceOptions extends RankChoice, ConfigOption {
  /** A PyTorch profiler trace, plain or gzipped, or a folder of them. */
  path: string;
}

export interface CompareTracesOptions extends Omit<RankChoice, "allRanks">, ConfigOption {
  reference: string;
  port: string;
}

/** Says where a trace's time goes. */
export async function trace(options: TraceOptions): Promise<TraceReport> {
  return analyseTraces(options.path, await withCategories(options));
}

/** Says where the port loses time against the reference. */
export async function compareTraces(options: CompareTracesOptions): Promise<TraceComparison> {
  const choice = await withCategories(options);
  const [reference, port] = await Promise.all(
    [options.reference, options.port].map((path) => analyseTraces(path, choice)),
  );
  return compareRanks(reference!.ranks[0]!, port!.ranks[0]!);
}

async function withCategories(options: RankChoice & ConfigOption): Promise<RankChoice> {
  const config = await loadConfig(options);
  return { ...options, categories: [...(options.categories ?? []), ...(config.trace?.categories ?? [])] };
}
