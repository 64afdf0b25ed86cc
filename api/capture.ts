import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { captureRun } from "../capture/capture.ts";
import type { Captured, CaptureSettings } from "../capture/request.ts";
import { captureServer } from "../capture/server/capture.ts";
import { manifestName } from "../goldens/stored/manifest.ts";
import { outdatedMark, outdating } from "../goldens/stored/outdated.ts";
import { readManifest } from "../goldens/stored/read-manifest.ts";
import { fetchRun } from "../goldens/stores/fetch.ts";
import { isRemote } from "../goldens/stores/location.ts";
import { checkPushable, pushRun } from "../goldens/stores/push.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { withTimeLimit } from "../harness/time-limit.ts";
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
}

/** Records a golden, or a replay of one. */
export async function capture(options: CaptureOptions = {}): Promise<Captured> {
  const { server, timeoutSeconds, signal, onProgress, onNotice } = options;
  const config = await loadConfig(options);
  const isReplay = options.replay !== undefined;
  const out = options.out ?? defaultLocation(config, isReplay ? "candidate" : "golden");
  const recordInto = (folder: string) =>
    withTimeLimit(timeoutSeconds, signal, async (signal) => {
      const golden = options.replay === true ? existingLocation(config, "golden") : options.replay;
      const replay = golden && (await fetchRun(golden, { signal, onProgress, onNotice }));
      const request = { ...options, signal, config, out: folder, replay };
      return server === undefined ? captureRun(request) : captureServer(server, request);
    });
  const mark = outdatedMark(out, config.folder);
  if (!isRemote(out)) {
    const earlier = isReplay && existsSync(join(out, manifestName)) ? await readManifest(out) : undefined;
    return outdating(mark, earlier, () => recordInto(out));
  }

  const transfer = { signal, onProgress, onNotice, replace: isReplay };
  return outdating(mark, await checkPushable(out, transfer, isReplay ? "replay" : "golden"), async () => {
    // A run bound for a store waits on disk, where it outlives a failed upload.
    const captured = await recordInto(join(config.folder, ".goldens", `upload-${randomUUID().slice(0, 8)}`));
    onNotice?.(`uploading ${captured.path}`);
    await pushRun(captured.path, out, transfer);
    await rm(captured.path, { recursive: true });
    return { ...captured, path: out };
  });
}
