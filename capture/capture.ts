import { rename, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { unsoundControls } from "../compare/judge/controls.ts";
import { openRun } from "../goldens/open.ts";
import type { Run } from "../goldens/run/run.ts";
import { placeOf } from "../goldens/run-folder/place.ts";
import { makeDraftFolder, occupant, publishFolder } from "../goldens/run-folder/publish.ts";
import type { StoredManifest } from "../goldens/run-folder/read-manifest.ts";
import { diskFull, explained, GoldensError, hasCode } from "../harness/errors.ts";
import { count, printable } from "../harness/format.ts";
import { throwIfCancelled } from "../harness/time-limit.ts";
import { checkRequest } from "./check-request.ts";
import { startLog } from "./engine/log-file.ts";
import { EngineFailure, type ProbeOptions, performAll } from "./engine/probe.ts";
import { captureGolden } from "./golden.ts";
import { engineTarget, kindOf, prepareReplay } from "./prepare.ts";
import { engineStarts, productionParts } from "./production.ts";
import { Recording } from "./recording.ts";
import type { Captured, CaptureRunOptions } from "./request.ts";
import { captureServer } from "./server/capture.ts";
import { sweepWindows } from "./sweep.ts";

/** Records a golden, or a replay of one. `out` changes only once the run is whole. */
export async function captureRun(options: CaptureRunOptions): Promise<Captured> {
  const { config, out, replay, server, signal, onProgress, onNotice } = options;
  const earlier = await checkRequest(options);
  const golden = replay === undefined ? undefined : await openRun(replay, config);
  const target = server === undefined ? engineTarget(options, golden) : undefined;
  const draft = await makeDraftFolder(out);
  const recording = target && new Recording(draft, target, onNotice);
  try {
    const log = recording && (await startLog(out, onNotice));
    const manifest = await (recording && log
      ? captureEngine(recording, golden, options, { signal, onProgress, onNotice, log })
      : captureServer(draft, golden, options));
    throwIfCancelled(signal);
    await publish(draft, out, earlier, options);
    const unsound = unsoundControls(manifest.controls);
    for (const problem of unsound) onNotice?.(`this golden is unsound: ${problem}`);
    return { path: out, manifest, log, unsound };
  } catch (error) {
    if (hasCode(error, ...diskFull)) throw explained(error, `cannot write ${out}`);
    if (!(error instanceof EngineFailure) || !recording?.running.length) throw error;
    await rm(join(draft, "shaken"), { recursive: true, force: true });
    const stoppedIn = recording.running.map(({ name }) => name).join(", ");
    const partial = { case: stoppedIn, block: error.lastBlock, reason: error.reason };
    await recording.finish({ ...kindOf(options), partial });
    // A partial replay replaces the last one, whose verdict no longer holds. A partial golden must not be taken for one.
    const path = golden ? out : `${placeOf(out)}.partial`;
    await publish(draft, path, golden ? earlier : await occupant(path), options);
    error.message += `\n${count(recording.finished.size, "finished case")} kept as a partial run in ${printable(path)}`;
    throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

async function captureEngine(
  recording: Recording,
  golden: Run | undefined,
  options: CaptureRunOptions,
  probe: ProbeOptions,
) {
  if (!golden) return captureGolden(recording, options, probe);
  if (options.window)
    return sweepWindows(recording.writer.folder, { golden, target: recording.target, options, probe });
  const plan = await prepareReplay(options, golden);
  for (const start of engineStarts(recording, plan, productionParts(recording, plan, options)))
    await performAll(start, probe);
  return recording.finish(kindOf(options));
}

/** Puts a finished capture in the place of `earlier`, the run that was in `out` when it began, and of no other. */
async function publish(
  draft: string,
  out: string,
  earlier: StoredManifest | undefined,
  { onNotice }: CaptureRunOptions,
) {
  const published = await publishFolder(draft, out, earlier);
  if (!published) {
    // The draft is the only copy of what may be hours of work.
    const aside = `${placeOf(out)}.refused-${basename(draft).slice(-8)}`;
    await rename(draft, aside);
    throw new GoldensError(
      `another command wrote a run to ${out} during this capture, so give each its own --out. This capture's run is in ${aside}.`,
    );
  }
  if (published.kept) onNotice?.(`what was in ${out} is now in ${published.kept}`);
}
