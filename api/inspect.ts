import { blockName } from "../goldens/run/block-id.ts";
import { rowsIn } from "../goldens/run/rows.ts";
import type { Block } from "../goldens/run/run.ts";
import { selectLayers } from "../goldens/run/select-layers.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import type { JobOptions } from "../harness/job.ts";
import type { Inspection, TensorInfo } from "../report/terminal/inspect.ts";
import { existingLocation, openLocation } from "./runs.ts";

export interface InspectOptions extends ConfigOption, JobOptions {
  /** By default the golden. */
  run?: string;
  /** Also lists these layers' tensors. */
  layers?: number[];
}

/** Says what a run holds. */
export async function inspect(options: InspectOptions = {}): Promise<Inspection> {
  const config = await loadConfig(options);
  const location = options.run ?? existingLocation(config, "golden");
  const layers = options.layers ?? [];
  const run = await openLocation(location, config, options, layers);
  const blocks = await Promise.all(selectLayers(run, layers).map((id) => run.readBlock(id)));
  const generations = new Map(run.generations.map((generation) => [generation.name, generation]));
  return {
    location,
    kind: run.kind,
    cases: run.cases.map(({ name, promptLength }) => ({
      name,
      promptLength,
      steps: generations.get(name)?.tokens.length ?? 0,
      text: generations.get(name)?.text,
    })),
    blocks: run.blocks,
    tensors: [
      ...[...(run.tensors ?? [])].map(([name, { dtype, shape }]) => ({ name, dtype, shape })),
      ...blocks.flatMap(blockTensors),
    ],
    production: run.production?.length ?? 0,
    notes: run.notes,
    manifest: run.exported ? undefined : run.manifest,
  };
}

function blockTensors(block: Block): TensorInfo[] {
  return Object.entries({ ...block.rows, ...block.others }).flatMap(([role, parts]) => {
    const first = parts[0]?.tensor;
    const rows = rowsIn(parts);
    return first
      ? [{ name: `${blockName(block)} ${role}`, dtype: first.dtype, shape: [rows, ...first.shape.slice(1)] }]
      : [];
  });
}
