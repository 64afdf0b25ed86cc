import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { captureRun } from "../capture/capture.ts";
import type { Captured, CaptureSettings } from "../capture/request.ts";
import { clearOutdated } from "../goldens/run-folder/outdated.ts";
import { fetchRun } from "../goldens/stores/fetch.ts";
import { isRemote } from "../goldens/stores/location.ts";
import { checkPushable, pushRun } from "../goldens/stores/push.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import type { Config } from "../harness/config/schema.ts";
import { withTimeLimit } from "../harness/time-limit.ts";
import { outdateCandidates } from "./outdate.ts";
import { defaultLocation, existingLocation } from "./runs.ts";

export interface CaptureOptions extends CaptureSettings, ConfigOption {
  /** A folder, `s3://…` or `hf://…`. By default `.goldens/golden`, or `.goldens/candidate` for a replay. */
  out?: string;
  /** The golden to replay, or `true` for the default one. */
  replay?: string | true;
  /** An OpenAI-compatible server to record tokens and logprobs from, in place of starting an engine. */
  server?: string;
  /** Gives up after this long, keeping the finished cases as a partial run. */
  timeoutSeconds?: number;
  /** Files and keys of a golden from another tool to leave out, besides those that the config names. */
  ignore?: string[];
}

/** Records a golden, or a replay of one. Until a replay has finished, the one that it is to replace passes no comparison. */
export async function capture(options: CaptureOptions = {}): Promise<Captured> {
  const isReplay = options.replay !== undefined;
  if (isReplay) await outdateCandidates(options);
  const loaded = await loadConfig(options);
  const config = { ...loaded, ignore: [...(loaded.ignore ?? []), ...(options.ignore ?? [])] };
  const out = options.out ?? defaultLocation(config, isReplay ? "candidate" : "golden");
  const captured = await (isRemote(out) ? recordToStore : record)(out, options, config);
  clearOutdated(out, config.folder);
  return captured;
}

function record(out: string, options: CaptureOptions, config: Config): Promise<Captured> {
  const { timeoutSeconds, onProgress, onNotice } = options;
  return withTimeLimit(timeoutSeconds, options.signal, async (signal) => {
    const golden = options.replay === true ? existingLocation(config, "golden") : options.replay;
    const replay = golden && (await fetchRun(golden, { signal, onProgress, onNotice }));
    return captureRun({ ...options, signal, config, out, replay });
  });
}

async function recordToStore(out: string, options: CaptureOptions, config: Config): Promise<Captured> {
  const { replay, signal, onProgress, onNotice } = options;
  const transfer = { signal, onProgress, onNotice, replace: replay !== undefined };
  await checkPushable(out, transfer, transfer.replace ? "replay" : "golden");
  // A run bound for a store waits on disk, where it outlives a failed upload.
  const captured = await record(join(config.folder, ".goldens", `upload-${randomUUID().slice(0, 8)}`), options, config);
  onNotice?.(`uploading ${captured.path}`);
  await pushRun(captured.path, out, transfer);
  await rm(captured.path, { recursive: true });
  return { ...captured, path: out };
}
