import { type Sealed, type SealSettings, sealJob } from "../capture/sealed/seal.ts";
import { fetchRun } from "../goldens/stores/fetch.ts";
import { requireLocal } from "../goldens/stores/location.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { existingLocation } from "./runs.ts";

export interface SealOptions extends SealSettings, ConfigOption {
  /** A folder, `s3://…` or `hf://…`. By default the config's, or `.goldens/golden`. */
  golden?: string;
  /** A new folder for the job. */
  out: string;
}

/** Writes a replay as a job for a machine with no Node and no network. The folder that the job writes is a run. */
export async function seal(options: SealOptions): Promise<Sealed> {
  const { signal, onProgress } = options;
  requireLocal(options.out, "--out");
  const config = await loadConfig(options);
  const golden = await fetchRun(options.golden ?? existingLocation(config, "golden"), { signal, onProgress });
  return sealJob({ ...options, config, golden });
}
