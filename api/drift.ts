import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { GoldensError } from "../harness/errors.ts";
import type { JobOptions } from "../harness/job.ts";
import { analyseDrift } from "../nightly/drift/analyse.ts";
import type { Drift } from "../nightly/drift/drift.ts";
import { readHistory } from "../nightly/ledger/history.ts";
import { type HistoryOptions, resolveSettings } from "../nightly/settings.ts";

export interface DriftOptions extends HistoryOptions, JobOptions, ConfigOption {
  /** Looks only at so many of the newest results. */
  last?: number;
}

/** Finds the steps and the creep in the stored nightly results. */
export async function drift(options: DriftOptions = {}): Promise<Drift> {
  if (options.last !== undefined && !(options.last >= 1)) throw new GoldensError("--last must be at least 1");
  const history = await readHistory(resolveSettings(await loadConfig(options), options), options);
  return analyseDrift(history.slice(-(options.last ?? history.length)));
}
