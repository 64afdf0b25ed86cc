import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { compareBlocks } from "../compare/compare-blocks.ts";
import { measureNoise } from "../compare/noise.ts";
import type { Manifest } from "../goldens/run-folder/manifest.ts";
import { openStoredRun } from "../goldens/run-folder/open.ts";
import { type RunWriter, writeManifest } from "../goldens/run-folder/write.ts";
import { labelled } from "../harness/job.ts";
import { type Control, controlFolder } from "./controls.ts";
import type { Taps } from "./engine/load.ts";
import { failureOf, type ProbeOptions } from "./engine/probe.ts";
import { runInNew } from "./run-control.ts";

interface CalibrateOptions extends ProbeOptions {
  taps: Taps;
  shaken: RunWriter;
  controls: Control[];
}

/** Adds to a finished golden how far healthy runs are from it. Only their figures are kept. */
export async function calibrate(folder: string, options: CalibrateOptions): Promise<Manifest> {
  const { shaken, controls, onNotice, onProgress } = options;
  const golden = await openStoredRun(folder);
  const { manifest } = golden;
  const figures = async (name: string, scratch: string) => {
    onProgress?.(`measuring the noise with ${name}`);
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
    manifest.doubts = (await compareBlocks({ golden, candidate: golden, layers, closely: true })).notes;
  for (const doubt of manifest.doubts ?? []) onNotice?.(doubt);

  for (const [at, control] of controls.entries()) {
    const { name } = control;
    const scratch = controlFolder(folder, at);
    const measure = async () => {
      if (!existsSync(scratch)) await runInNew(control, scratch, golden, labelled(options, `control (${name})`));
      manifest.controls.push(await figures(name, scratch));
    };
    const failure = await failureOf(measure(), options);
    if (failure === undefined) continue;
    await rm(scratch, { recursive: true, force: true });
    manifest.notes.push(`the control with ${name} did not run: ${failure}`);
    onNotice?.(manifest.notes.at(-1)!);
  }
  return writeManifest(folder, manifest);
}
