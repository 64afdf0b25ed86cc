import { readManifest } from "../goldens/run-folder/read-manifest.ts";
import { verifyFolder } from "../goldens/run-folder/verify.ts";
import { isRemote } from "../goldens/stores/location.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { GoldensError } from "../harness/errors.ts";
import type { JobOptions } from "../harness/job.ts";
import { existingLocation, localRun } from "./runs.ts";

export interface VerifyOptions extends ConfigOption, JobOptions {
  /** By default the golden. */
  run?: string;
}

/** Checks every file of a run against its checksum. It throws if any is damaged, naming the tensors. */
export async function verify(options: VerifyOptions = {}) {
  const location = options.run ?? existingLocation(await loadConfig(options), "golden");
  const folder = await localRun(location, { ...options, recheck: true, refetch: true });
  const { files, partial, format } = await readManifest(folder);
  // Fetching has checked a remote run's files already.
  const problems = isRemote(location) ? [] : await verifyFolder(folder, files, location);
  if (problems.length > 0)
    throw new GoldensError([`${location} is damaged:`, ...problems.map((problem) => `  ${problem}`)]);
  const sizes = Object.values(files).map(({ size }) => size);
  return {
    location,
    files: sizes.length,
    bytes: sizes.reduce((sum, size) => sum + size, 0),
    partial: partial !== undefined,
    /** False in format 1, whose manifest has no checksum of its own. */
    manifestChecked: format > 1,
  };
}
