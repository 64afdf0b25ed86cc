import { resolve } from "node:path";
import { compareRuns } from "../compare/compare-runs.ts";
import type { Comparison } from "../compare/result.ts";
import { isKernelOutput } from "../goldens/export/kernel-output/detect.ts";
import { outdatedFlaws } from "../goldens/run-folder/outdated.ts";
import { loadConfig } from "../harness/config/load.ts";
import { type CompareOptions, checkOptions } from "./compare-options.ts";
import { existingLocation, openLocation } from "./runs.ts";

export type { CompareOptions };

/** Judges a candidate against its golden. A fault is a verdict; it throws only where the runs cannot be compared. */
export async function compare(options: CompareOptions = {}): Promise<Comparison> {
  const { layers, cases, tokensOnly, blocksOnly, topK, production, exact, signal, onProgress } = options;
  const given = await checkOptions(options);
  const config = await loadConfig(options);
  const locations = {
    golden: options.golden ?? existingLocation(config, "golden"),
    candidate: options.candidate ?? existingLocation(config, "candidate"),
  };
  const reading = { ...config, ignore: [...(config.ignore ?? []), ...(options.ignore ?? [])] };
  const open = (location: string) => openLocation(location, reading, { signal, onProgress }, tokensOnly ? [] : layers);
  const [ours, theirs, controls] = await Promise.all([
    open(locations.golden),
    open(locations.candidate),
    Promise.all((options.controls ?? []).map(open)),
  ]);
  // Only the golden holds the noise figures that the limits come from.
  if (ours.manifest?.kind === "replay" && theirs.manifest?.kind === "golden") {
    const swapped = await compare({ ...options, golden: locations.candidate, candidate: locations.golden });
    return { ...swapped, notes: ["the second run is the golden, so the two changed places", ...swapped.notes] };
  }
  const isKernel = isKernelOutput(ours, theirs, layers);
  const [golden, candidate] = isKernel
    ? await (await import("../goldens/export/kernel-output/pair.ts")).pairKernelOutput(ours, theirs, layers)
    : [ours, theirs];
  const outdated = outdatedFlaws(locations.candidate, config.folder, theirs.manifest);
  const comparison = await compareRuns({
    golden,
    candidate: { ...candidate, flaws: [...outdated, ...(candidate.flaws ?? [])] },
    ...{ controls, layers, cases, tokensOnly, blocksOnly, topK, production, exact },
    deep: options.deep ?? config.deep !== false,
    tolerances: {
      error: given?.error ?? config.tolerances?.error,
      logprob: given?.logprob ?? config.tolerances?.logprob,
    },
    declare: [...(config.declare ?? []), ...(options.declare ?? [])],
    waivers: config.waivers ?? [],
  });
  const isSamePath = resolve(locations.golden) === resolve(locations.candidate);
  return {
    ...comparison,
    notes: [...(isSamePath ? ["the golden and the candidate are the same path"] : []), ...comparison.notes],
    // A lone kernel has no provenance, and its author has the export already.
    ...(isKernel && { provenance: [], next: [] }),
    golden: { ...comparison.golden, location: locations.golden },
    candidate: { ...comparison.candidate, location: locations.candidate },
  };
}
