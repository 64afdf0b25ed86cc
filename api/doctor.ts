import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Check, check, checkTarget } from "../capture/doctor.ts";
import { isRemote } from "../goldens/stores/location.ts";
import { checkPushable } from "../goldens/stores/push.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { resolveTarget, type TargetOptions } from "../harness/config/resolve-target.ts";
import type { JobOptions } from "../harness/job.ts";
import { defaultLocation } from "./runs.ts";

export interface DoctorOptions extends TargetOptions, ConfigOption, JobOptions {}

/** Checks the interpreter, the engine, its devices, the model's config and the stores, without loading weights. */
export async function doctor(options: DoctorOptions = {}): Promise<Check[]> {
  const config = await loadConfig(options);
  const { signal, onProgress } = options;
  const stores = [defaultLocation(config, "golden"), defaultLocation(config, "candidate")].filter(isRemote);
  const reach = (location: string) =>
    check("store", () => checkPushable(location, { replace: true, signal }).then(() => `${location} can be reached`));
  const folder = await mkdtemp(join(tmpdir(), "goldens-doctor-"));
  try {
    const target = await checkTarget(resolveTarget(config, options), config.blocks ?? {}, {
      signal,
      onProgress,
      log: join(folder, "log"),
    });
    return [...target, ...(await Promise.all(stores.map(reach)))];
  } finally {
    await rm(folder, { recursive: true });
  }
}
