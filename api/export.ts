import { gatherExport } from "../goldens/export/gather.ts";
import { layoutOf, writeExport } from "../goldens/export/write.ts";
import { idOf } from "../goldens/run/block-id.ts";
import type { Site } from "../goldens/run/run.ts";
import { selectLayers } from "../goldens/run/select-layers.ts";
import { requireLocal } from "../goldens/stores/location.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { GoldensError } from "../harness/errors.ts";
import { ranges } from "../harness/format.ts";
import type { JobOptions } from "../harness/job.ts";
import type { Exported } from "../report/terminal/export.ts";
import { existingLocation, openLocation } from "./runs.ts";

export interface ExportOptions extends ConfigOption, JobOptions {
  /** A golden or a dump folder, here or in a store. By default the golden. */
  run?: string;
  layers: number[];
  /** By default, both blocks of a layer. */
  site?: Exclude<Site, "head">;
  /** Only these cases. */
  cases?: string[];
  /** A replay of that golden. The export has its batches, and the kernel is judged by its formats. */
  like?: string;
  /** Adds the golden's dithered copies, which tell a fault from 8-bit noise. */
  copies?: boolean;
  /** A `.safetensors`, `.npz`, `.npy` or `.pt` file, or a new folder. By default `repro.safetensors`. */
  out?: string;
}

/** Writes blocks' inputs and expected outputs for a kernel. `compare` takes that kernel's output as a candidate. */
export async function exportBlocks(options: ExportOptions): Promise<Exported> {
  const { layers, site, cases, copies, out = "repro.safetensors", signal, onProgress } = options;
  requireLocal(out, "--out");
  const layout = layoutOf(out);
  const config = await loadConfig(options);
  const location = options.run ?? existingLocation(config, "golden");
  const run = await openLocation(location, config, { signal, onProgress }, layers);
  const inLayers = selectLayers(run, layers);
  const blocks = inLayers.filter((id) => site === undefined || id.site === site);
  if (blocks.length === 0)
    throw new GoldensError(
      `layer ${ranges(layers)} of ${location} has no ${site} block (it has ${[...new Set(inLayers.map((id) => id.site))].join(" and ")})`,
    );
  const like =
    options.like === undefined ? undefined : await openLocation(options.like, config, { signal, onProgress }, []);
  const exported = await gatherExport(run, { blocks, cases, layout, like, copies });
  signal?.throwIfAborted();
  await writeExport(out, exported, run.folder ?? run.location);
  return {
    path: out,
    layout,
    parts: exported.parts.map(({ name, tensors, ...id }) => ({
      ...idOf(id),
      name,
      tensors: [...tensors].map(([name, { dtype, shape }]) => ({ name, dtype, shape })),
    })),
  };
}
