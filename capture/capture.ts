import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { unsoundControls } from "../compare/judge/controls.ts";
import { openRun } from "../goldens/open.ts";
import type { Run } from "../goldens/run/run.ts";
import type { Manifest } from "../goldens/run-folder/manifest.ts";
import { placeOf } from "../goldens/run-folder/place.ts";
import { makeDraftFolder, occupant } from "../goldens/run-folder/publish.ts";
import { RunWriter } from "../goldens/run-folder/write.ts";
import { diskFull, explained, hasCode } from "../harness/errors.ts";
import { count, printable } from "../harness/format.ts";
import { throwIfCancelled } from "../harness/time-limit.ts";
import { calibrate } from "./calibrate.ts";
import { checkRequest } from "./check-request.ts";
import { planControls } from "./controls.ts";
import { startLog } from "./engine/log-file.ts";
import { EngineFailure, failureOf, type ProbeOptions, performAll } from "./engine/probe.ts";
import { recordGolden } from "./golden.ts";
import { askedOf, engineTarget, prepareReplay, scopeOf, tapsOf } from "./prepare.ts";
import { engineStarts, needsProduction, productionParts, productionStart } from "./production.ts";
import { publishCapture } from "./publish.ts";
import { Recording } from "./recording.ts";
import type { Captured, CaptureRunOptions } from "./request.ts";
import { reuseEngine } from "./reuse-engine.ts";
import { defaultSteps } from "./suites/cases.ts";
import { resolveSuite } from "./suites/resolve.ts";
import { sweepWindows } from "./sweep.ts";

/** Records a golden, or a replay of one. `out` changes only once the run is whole. */
export async function captureRun(options: CaptureRunOptions): Promise<Captured> {
  const { config, out, replay, signal, onProgress, onNotice } = options;
  const earlier = await checkRequest(options);
  const golden = replay === undefined ? undefined : await openRun(replay, config);
  const target = engineTarget(options, golden);
  const draft = await makeDraftFolder(out);
  const recording = new Recording(draft, target, onNotice);
  const kind = {
    kind: golden ? "replay" : "golden",
    scope: scopeOf(options),
    asked: golden && askedOf(options),
  } as const;
  try {
    const probe = { signal, onProgress, onNotice, log: await startLog(out, onNotice) };
    const manifest = await (golden
      ? captureReplay(recording, golden, kind, options, probe)
      : captureGolden(recording, options, probe));
    throwIfCancelled(signal);
    await publishCapture(draft, out, earlier, options);
    const unsound = unsoundControls(manifest.controls);
    for (const problem of unsound) onNotice?.(`this golden is unsound: ${problem}`);
    return { path: out, manifest, log: probe.log, unsound };
  } catch (error) {
    if (hasCode(error, ...diskFull)) throw explained(error, `cannot write ${out}`);
    if (!(error instanceof EngineFailure) || recording.running.length === 0) throw error;
    await rm(join(draft, "shaken"), { recursive: true, force: true });
    const stoppedIn = recording.running.map(({ name }) => name).join(", ");
    await recording.finish({ ...kind, partial: { case: stoppedIn, block: error.lastBlock, reason: error.reason } });
    // A partial replay replaces the last one, whose verdict no longer holds. A partial golden must not be taken for one.
    const path = golden ? out : `${placeOf(out)}.partial`;
    await publishCapture(draft, path, golden ? earlier : await occupant(path), options);
    error.message += `\n${count(recording.finished.size, "finished case")} kept as a partial run in ${printable(path)}`;
    throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

async function captureGolden(recording: Recording, options: CaptureRunOptions, probe: ProbeOptions): Promise<Manifest> {
  const { config, controls = 0 } = options;
  const { folder } = recording.writer;
  const taps = tapsOf(options);
  const suite = await resolveSuite(config, options.suite);
  const shaken = new RunWriter(join(folder, "shaken"));
  await mkdir(shaken.folder);
  const planned = () => planControls(controls, config.controls ?? [], recording.target, recording.chunk!);
  const forced = await recordGolden(recording, {
    ...probe,
    suite,
    taps,
    shaken,
    afterwards: (engine) => reuseEngine(engine, planned(), folder, probe),
    deep: options.deep ?? config.deep,
    steps: options.steps ?? config.steps ?? defaultSteps,
  });
  if (needsProduction(recording.target, options.production)) {
    const failure = await failureOf(performAll(productionStart(recording, forced), probe), probe);
    if (failure !== undefined) recording.note(`the pass in production mode did not run: ${failure}`);
  }
  // From here on, a failure leaves no case unfinished.
  recording.running = [];
  await recording.finish({ kind: "golden" });
  return calibrate(folder, { ...probe, taps, shaken, controls: planned() });
}

async function captureReplay(
  recording: Recording,
  golden: Run,
  kind: Pick<Manifest, "kind" | "scope">,
  options: CaptureRunOptions,
  probe: ProbeOptions,
): Promise<Manifest> {
  if (options.window)
    return sweepWindows(recording.writer.folder, { golden, target: recording.target, options, probe });
  const plan = await prepareReplay(options, golden);
  for (const start of engineStarts(recording, plan, productionParts(recording, plan, options)))
    await performAll(start, probe);
  return recording.finish(kind);
}
