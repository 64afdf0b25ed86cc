import { resolve } from "node:path";
import { compareRuns } from "../compare/compare-runs.ts";
import type { Comparison } from "../compare/result.ts";
import { isKernelOutput } from "../goldens/export/answer/detect.ts";
import { isOutdated, outdatedMark } from "../goldens/stored/outdated.ts";
import type { Tolerances } from "../harness/config/capture.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import type { JobOptions } from "../harness/job.ts";
import { checkOptions } from "./compare-options.ts";
import { existingLocation, openLocation } from "./runs.ts";

export interface CompareOptions extends ConfigOption, JobOptions {
  /** A folder, a file, `s3://…` or `hf://…`. By default the config's, or `.goldens/golden`. */
  golden?: string;
  /** Likewise; by default `.goldens/candidate`. */
  candidate?: string;
  /** Judges only these layers' blocks, and no tokens. */
  layers?: number[];
  /** Healthy replays of the golden, which show how large harmless differences are. */
  controls?: string[];
  /** Fails on any difference at all. */
  exact?: boolean;
  /** Fixed limits in place of the derived ones. */
  tolerances?: Tolerances;
}

/** Judges a candidate against its golden. A fault is a verdict; it throws only where the runs cannot be compared. */
export async function compare(options: CompareOptions = {}): Promise<Comparison> {
  const { layers, exact, signal, onProgress } = options;
  const given = await checkOptions(options);
  const config = await loadConfig(options);
  const locations = {
    golden: options.golden ?? existingLocation(config, "golden"),
    candidate: options.candidate ?? existingLocation(config, "candidate"),
  };
  const open = (location: string) => openLocation(location, config, { signal, onProgress }, layers);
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
  const [golden, candidate] = isKernelOutput(ours, theirs, layers)
    ? await (await import("../goldens/export/answer/pair.ts")).pairKernelOutput(ours, theirs, layers)
    : [ours, theirs];
  const tolerances = {
    error: given?.error ?? config.tolerances?.error,
    logprob: given?.logprob ?? config.tolerances?.logprob,
  };
  const waivers = config.waivers ?? [];
  const outdated =
    isOutdated(outdatedMark(locations.candidate, config.folder), theirs.manifest) &&
    `it is the replay of ${theirs.manifest.createdAt}, and a later one into ${locations.candidate} has not finished`;
  // Whoever names the run means that run. A gate that names none means the replay that it has just asked for.
  const doubt =
    outdated && options.candidate === undefined ? `${outdated}. Replay again, or name both runs` : undefined;
  const comparison = await compareRuns({
    golden,
    candidate,
    controls,
    layers,
    exact,
    tolerances,
    waivers,
    outdated: doubt,
  });
  const notes = [
    resolve(locations.golden) === resolve(locations.candidate) && "the golden and the candidate are the same path",
    outdated && !doubt && `the candidate is outdated: ${outdated}`,
  ];
  return {
    ...comparison,
    notes: [...notes.filter((note) => note !== false), ...comparison.notes],
    // A lone kernel has no provenance, and its author has the export already.
    ...(candidate !== theirs && { provenance: [], next: [] }),
    golden: { ...comparison.golden, location: locations.golden },
    candidate: { ...comparison.candidate, location: locations.candidate },
  };
}
