import * as z from "zod";
import { mergeModules } from "../../goldens/run/modules.ts";
import { type BlockFacts, blockFactsSchema } from "../../goldens/run-folder/manifest.ts";
import { moduleSchema } from "../../goldens/run-folder/modules.ts";
import type { Config } from "../../harness/config/schema.ts";
import { GoldensError } from "../../harness/errors.ts";
import { count } from "../../harness/format.ts";
import { mergeProvenances, type Provenance, toProvenance } from "../../harness/provenance.ts";
import { hidden, hideCredentials, hideWithin, type Leaf, withheld } from "../../harness/secrets.ts";
import type { Window } from "../plan/window.ts";
import { parseReply } from "./exchange.ts";
import type { EngineTarget } from "./settings.ts";

const workersSchema = z.array(
  z.object({
    stage: z.int(),
    blocks: z.array(blockFactsSchema.extend({ indexer: z.boolean().optional() })),
    modules: z.array(moduleSchema).default([]),
    handsOnSelection: z.boolean(),
    provenance: z.looseObject({}),
  }),
);

/** Module names for the blocks to tap, or `false` to tap none. */
export type Taps = false | NonNullable<Config["blocks"]>;

type Worker = z.output<typeof workersSchema>[number];

/**
 * Starts the engine. Without `taps` only the token pass can run. `early` has settings for the probe's modules that must
 * run in each worker before it builds the model. With `window` only those layers are loaded.
 */
export function loadModel(
  { model, reveal }: EngineTarget,
  engine: object,
  taps: Taps,
  { early, window }: { early?: Record<string, object>; window?: Window } = {},
) {
  // A load's time is remembered by its status.
  const part = window?.earlier
    ? `up to layer ${window.layers.at(-1)} of `
    : window && `${count(window.layers.length, "layer")} of `;
  return {
    status: `loading ${part ?? ""}${hideCredentials(model)}`,
    request: {
      op: "load",
      model,
      arguments: { ...engine, ...(window?.cacheless && { enable_prefix_caching: false }) },
      names: taps || {},
      taps: Boolean(taps),
      early,
      window,
    },
    onResult: (result: unknown) => {
      const workers = parseReply(workersSchema, result);
      const [blocks, provenance] = [gatherBlocks(workers), mergeProvenance(workers, withheld({ engine }, reveal))];
      const modules = mergeModules(workers.flatMap((worker) => worker.modules));
      const { attn, mlp } = taps || {};
      const unknown = [attn, mlp].find((name) => name && !modules.some((own) => own.name === name));
      if (unknown) throw new GoldensError(`no layer has a module "${unknown}", which \`blocks\` in goldens.yaml names`);
      if (taps && blocks.length === 0)
        throw new GoldensError(
          `found no attention or MLP block in ${provenance["chosen.model"]}. Name them under \`blocks\` in goldens.yaml.`,
        );
      return { blocks, modules, provenance };
    },
  };
}

/** Lists the blocks of all pipeline stages, and follows each sparse attention block to its indexer. */
export function gatherBlocks(workers: Worker[]): BlockFacts[] {
  const stages = [...new Map(workers.map((worker) => [worker.stage, worker])).values()].sort(
    (a, b) => a.stage - b.stage,
  );
  let source: { layer: number; stage: number } | undefined;
  return stages.flatMap(({ stage, blocks, handsOnSelection }) =>
    blocks.map(({ indexer, ...block }): BlockFacts => {
      if (indexer) source = { layer: block.layer, stage };
      if (indexer === undefined) return block;
      if (!source)
        throw new GoldensError(`layer ${block.layer} uses an earlier layer's indexer. Add that layer to --layer.`);
      const stale = source.stage !== stage && !handsOnSelection;
      const suspect =
        "its pipeline stage starts on a layer with no indexer, and this vLLM does not hand the selection on";
      return { ...block, indexerLayer: source.layer, ...(stale && { suspect }) };
    }),
  );
}

/** Stages can choose different kernels. */
function mergeProvenance(workers: Worker[], secrets: Leaf[]): Provenance {
  // The engine reports a nested argument, such as `hf_overrides`, as one text.
  const shown = (text: string) => (/[{(]/.test(text) ? hideQuoted(text, secrets) : text);
  return mergeProvenances(workers.map((worker) => toProvenance(hideWithin(worker.provenance, shown))));
}

/** Between quotes, a value is found however short it is. */
function hideQuoted(text: string, secrets: Leaf[]): string {
  return secrets.reduce(
    (rest, [, value]) => rest.replaceAll(`'${value}'`, `'${hidden}'`),
    hideCredentials(text, secrets),
  );
}
