import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { Run } from "../goldens/run/run.ts";
import { selectLayers } from "../goldens/run/select-layers.ts";
import type { Manifest } from "../goldens/run-folder/manifest.ts";
import { placeOf } from "../goldens/run-folder/place.ts";
import { readManifest } from "../goldens/run-folder/read-manifest.ts";
import { GoldensError } from "../harness/errors.ts";
import { ranges } from "../harness/format.ts";
import { estimator } from "../harness/job.ts";
import { version } from "../harness/package.ts";
import { query } from "./engine/exchange.ts";
import { EngineFailure, type Perform, type ProbeOptions, withProbe } from "./engine/probe.ts";
import { type EngineTarget, numberSetting, remoteWorkers } from "./engine/settings.ts";
import { joinWindows, type WindowRun } from "./join-windows.ts";
import { widthsOf } from "./plan/deep.ts";
import { draftLayer, layersOf, planSweep, type SweepStep } from "./plan/window.ts";
import { kindOf, prepareReplay, scopeOf } from "./prepare.ts";
import { Recording } from "./recording.ts";
import { replayExchanges } from "./replay.ts";
import type { CaptureRunOptions } from "./request.ts";

const portSchema = z.object({ stamp: z.string(), weightBytes: z.number(), freeBytes: z.number() });

type Port = z.output<typeof portSchema>;

/** The rest is for the KV cache, the activations, and weights that grow as they are loaded. */
const memoryShare = 0.5;

interface Sweep {
  golden: Run;
  target: EngineTarget;
  options: CaptureRunOptions;
  probe: ProbeOptions;
}

/** Replays the blocks with one engine after another, each holding a few layers, and joins their rows in `draft`. */
export async function sweepWindows(draft: string, sweep: Sweep): Promise<Manifest> {
  const { golden, target, options, probe } = sweep;
  refuseUnfit(sweep);
  const store = `${placeOf(options.out)}.windows`;
  const layers = sweptLayers(sweep);
  let begun: { key: string; steps: SweepStep[] } | undefined;
  const runs: WindowRun[] = [];
  const nextWindow = async (perform: Perform) => {
    const request = { op: "port_state", model: target.model, arguments: target.engine };
    const port = await perform(query("looking at the port's files", request, portSchema));
    const key = keyOf(sweep, port.stamp);
    if (!begun) {
      runs.push(...(await finishedWindows(store, key, probe)));
      begun = { key, steps: planSweep(golden, layers, windowSize(sweep, port), new Set(layersDone(runs))) };
    }
    if (key !== begun.key) throw new GoldensError("the port's code or weights changed during the sweep. Run it again.");
    const step = begun.steps.shift();
    if (step) runs.push(await recordWindow(join(store, `${key}-${step.layers[0]}`), step, sweep, perform));
  };
  const left = estimator();
  let windowsDone = 0;
  try {
    do {
      const [start, windows] = [Date.now(), begun?.steps.length ?? 0];
      const rest = left(windowsDone, windowsDone + windows);
      // Once a window is done, the estimate is for the whole sweep.
      const counted: ProbeOptions["onProgress"] = (status, progress) =>
        probe.onProgress?.(`${layersDone(runs).length} of ${layers.length} layers done: ${status}`, {
          ...progress,
          ...(rest && { secondsLeft: rest - (Date.now() - start) / 1000 }),
        });
      await withProbe(target, { ...probe, onProgress: counted }, nextWindow);
      windowsDone++;
    } while (begun!.steps.length > 0);
  } catch (error) {
    if (error instanceof EngineFailure && runs.length > 0)
      error.message += `\n${layersDone(runs).length} of ${layers.length} layers are done. The same command goes on from there.`;
    throw error;
  }
  const manifest = await joinWindows(draft, runs, scopeOf(options));
  await rm(store, { recursive: true });
  return manifest;
}

const layersDone = (runs: WindowRun[]) => runs.flatMap(({ manifest }) => manifest.scope!.layers!);

/** A draft layer that the port does not run is left for `compare` to report. */
function sweptLayers({ golden, target, options }: Sweep): number[] {
  const absent = target.engine.speculative_config ? undefined : draftLayer(golden);
  return layersOf(
    selectLayers(golden, options.layers).filter(({ site, layer }) => site !== "head" && layer !== absent),
  );
}

function windowSize({ golden, target, options }: Sweep, { weightBytes, freeBytes }: Port): number {
  if (options.window !== true) return options.window!;
  if (weightBytes === 0)
    throw new GoldensError("the checkpoint's size is not known. Give --window a number of layers.");
  const layerBytes = (weightBytes * widthsOf(target.engine).value) / 2 / layersOf(golden.blocks).length;
  return Math.floor((memoryShare * freeBytes) / layerBytes);
}

function refuseUnfit({ golden, target: { engine } }: Sweep): void {
  if (!golden.manifest || golden.blocks.length === 0)
    throw new GoldensError(`--window replays the blocks of a captured golden, and ${golden.location} has none`);
  const spread =
    (numberSetting(engine, "pipeline_parallel_size") ?? 1) > 1 ? "pipeline_parallel_size" : remoteWorkers(engine);
  if (spread) throw new GoldensError(`--window runs one pipeline stage on one machine. Leave out ${spread}.`);
}

/** Windows from before any change of the golden, the settings, the code or the weights say nothing about the port. */
function keyOf({ golden, target, options }: Sweep, stamp: string): string {
  const { config, layers, cases, deep = config.deep } = options;
  const asked = [version, golden.manifest, target, layers, cases, deep, config.blocks, stamp];
  return createHash("sha256").update(JSON.stringify(asked)).digest("hex").slice(0, 16);
}

async function finishedWindows(store: string, key: string, { onNotice }: ProbeOptions): Promise<WindowRun[]> {
  const names = (existsSync(store) ? await readdir(store) : []).filter((name) => /^[\da-f]{16}-\d+$/.test(name));
  const stale = names.filter((name) => !name.startsWith(key));
  if (stale.length > 0) onNotice?.("the golden, the port or its settings have changed, so the sweep starts anew");
  for (const name of stale) await rm(join(store, name), { recursive: true });
  const folders = names.filter((name) => name.startsWith(key)).map((name) => join(store, name));
  const runs = await Promise.all(folders.map(async (folder) => ({ folder, manifest: await readManifest(folder) })));
  const layers = layersDone(runs);
  if (layers.length > 0) onNotice?.(`layers ${ranges(layers)} are done already, so the sweep goes on behind them`);
  return runs;
}

async function recordWindow(folder: string, step: SweepStep, sweep: Sweep, perform: Perform): Promise<WindowRun> {
  const { golden, target, options, probe } = sweep;
  const recording = new Recording(`${folder}.draft`, target, probe.onNotice);
  await rm(recording.writer.folder, { recursive: true, force: true });
  await mkdir(recording.writer.folder, { recursive: true });
  const head = !options.layers && step.window.supplied && step.layers.at(-1) === sweptLayers(sweep).at(-1);
  const plan = await prepareReplay({ ...options, layers: step.layers }, golden, { window: step.window, head });
  for await (const exchange of replayExchanges(recording, plan)) await perform(exchange);
  const manifest = await recording.finish({ ...kindOf(options), scope: { layers: step.layers } });
  await rename(recording.writer.folder, folder);
  return { folder, manifest };
}
