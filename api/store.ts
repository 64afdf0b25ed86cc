import { join } from "node:path";
import { isMarked, outdatedFlaws } from "../goldens/run-folder/outdated.ts";
import { readManifest } from "../goldens/run-folder/read-manifest.ts";
import { isRemote } from "../goldens/stores/location.ts";
import { pullRun } from "../goldens/stores/pull.ts";
import { pushRun } from "../goldens/stores/push.ts";
import type { Transfer, TransferOptions } from "../goldens/stores/transfer.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { GoldensError } from "../harness/errors.ts";
import { defaultLocation, localRun } from "./runs.ts";

export interface CopyOptions extends TransferOptions, ConfigOption {
  /** A folder, `s3://…` or `hf://…`. */
  from?: string;
  to?: string;
}

/** Copies a run to a store: by default from `.goldens/golden` to the config's `golden`. */
export async function push(options: CopyOptions = {}): Promise<Transfer> {
  return copy(options.from ?? (await localGolden(options)), options.to ?? (await sharedGolden(options)), options);
}

/** Copies a run from a store: by default from the config's `golden` to `.goldens/golden`. */
export async function pull(options: CopyOptions = {}): Promise<Transfer> {
  return copy(options.from ?? (await sharedGolden(options)), options.to ?? (await localGolden(options)), options);
}

async function copy(from: string, to: string, options: CopyOptions): Promise<Transfer> {
  // Its copy would lose the mark.
  if (!isRemote(from) && isMarked(from)) {
    const [outdated] = outdatedFlaws(from, ".", await readManifest(from));
    if (outdated) throw new GoldensError(`${from} was not copied, because ${outdated.message}`);
  }
  if (isRemote(to)) return pushRun(await localRun(from, { ...options, recheck: true }), to, options);
  return pullRun(isRemote(from) ? from : await localRun(from, options), to, options);
}

async function localGolden(options: ConfigOption): Promise<string> {
  return join((await loadConfig(options)).folder, ".goldens", "golden");
}

async function sharedGolden(options: ConfigOption): Promise<string> {
  const config = await loadConfig(options);
  if (config.golden === undefined)
    throw new GoldensError(
      "name the store, as in s3://BUCKET/PATH or hf://datasets/OWNER/NAME, or set `golden` in goldens.yaml. To copy between folders, give both.",
    );
  return defaultLocation(config, "golden");
}
