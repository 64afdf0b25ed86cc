import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { compareBlocks } from "../compare/compare-blocks.ts";
import { measureNoise } from "../compare/noise.ts";
import type { Manifest } from "../goldens/stored/manifest.ts";
import { openStoredRun } from "../goldens/stored/open.ts";
import { type RunWriter, writeManifest } from "../goldens/stored/write.ts";
import { GoldensError } from "../harness/errors.ts";
import { throwIfCancelled } from "../harness/time-limit.ts";
import type { Control } from "./controls.ts";
import type { Taps } from "./engine/load.ts";
import { type ProbeOptions, performAll, reasonOf } from "./engine/probe.ts";
import { Recording } from "./recording.ts";
import { planReplay, replayExchanges } from "./replay.ts";

interface CalibrateOptions extends ProbeOptions {
  taps: Taps;
  shaken: RunWriter;
  controls: Control[];
}

/** Adds to a finished golden how far healthy runs are from it. Only their figures are kept. */
export async function calibrate(folder: string, options: CalibrateOptions): Promise<Manifest> {
  const { shaken, controls, taps, onNotice, onProgress } = options;
  const golden = await openStoredRun(folder);
  const { manifest } = golden;
  const figures = async (name: string, scratch: string) => {
    const noise = await measureNoise(name, golden, await openStoredRun(scratch));
    await rm(scratch, { recursive: true });
    return noise;
  };
  await shaken.finish({ ...manifest, cases: manifest.cases.map((facts, at) => ({ ...facts, ...golden.cases[at] })) });
  const rounding = await figures("inputs shaken by one rounding", shaken.folder);
  manifest.rounding = { ...rounding, blocks: rounding.blocks.map(({ faulty: _, ...levels }) => levels) };
  // Against itself a golden shows only how far its kernel is from float64.
  const layers = manifest.blocks.flatMap(({ layer, inside }) => (inside ? [layer] : []));
  if (layers.length > 0)
    for (const doubt of (await compareBlocks({ golden, candidate: golden, layers, closely: true })).notes)
      onNotice?.(doubt);

  for (const { name, target, batched } of controls) {
    const recording = new Recording(join(folder, "control"), target);
    await mkdir(recording.writer.folder);
    const plan = await planReplay({ golden, taps });
    if (batched) for (const planned of plan.planned) planned.group = "all";
    try {
      const labelled = { ...options, onProgress: (status: string) => onProgress?.(`control (${name}): ${status}`) };
      await performAll(target, labelled, replayExchanges(recording, plan));
      await recording.finish({ kind: "replay" });
      manifest.controls.push(await figures(name, recording.writer.folder));
    } catch (error) {
      // The golden took too long to make to be lost with a control.
      throwIfCancelled(options.signal);
      if (!(error instanceof GoldensError)) throw error;
      await rm(recording.writer.folder, { recursive: true });
      manifest.notes.push(`the control with ${name} did not run: ${reasonOf(error)}`);
      onNotice?.(manifest.notes.at(-1)!);
    }
  }
  return writeManifest(folder, manifest);
}
