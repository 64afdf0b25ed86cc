import * as z from "zod";
import type { BlockId, Run } from "../../goldens/run/run.ts";
import { GoldensError } from "../../harness/errors.ts";
import { ranges } from "../../harness/format.ts";

/** The part of a model that an engine loads. */
export const windowSchema = z.object({
  layers: z.array(z.int()),
  /** Whether the golden's banks give the residual stream wherever layers are left out. */
  supplied: z.boolean(),
  /** Whether the layers before are loaded too, where the checkpoint has them, since only they give that stream. */
  earlier: z.boolean(),
  /** Set where none of the layers keeps a cache. vLLM then refuses to cache prefixes. */
  cacheless: z.literal(true).optional(),
});

export type Window = z.output<typeof windowSchema>;

/** The layer of a golden's MTP drafter. An engine loads it as a model of its own, behind the last layer. */
export function draftLayer({ manifest }: Run): number | undefined {
  const last = manifest?.blocks.findLast(({ site }) => site !== "head");
  return manifest?.provenance["chosen.drafter"] === "mtp" ? last?.layer : undefined;
}

/** These layers, and those whose indexers select their tokens. */
function withLenders(golden: Run, wanted: number[]): number[] {
  const layers = wanted.map((layer) => (layer === draftLayer(golden) ? layer - 1 : layer));
  const blocks = golden.manifest?.blocks.filter(({ layer }) => layers.includes(layer)) ?? [];
  return [...new Set([...layers, ...blocks.flatMap(({ indexerLayer }) => indexerLayer ?? [])])].sort((a, b) => a - b);
}

/** Those of the loaded layers that come behind an absent one. */
export function behindGaps(layers: number[]): number[] {
  return layers.filter((layer) => layer > 0 && !layers.includes(layer - 1));
}

export function planWindow(golden: Run, wanted: number[], mayGrow: boolean): Window {
  const layers = withLenders(golden, wanted);
  const plain = new Set(golden.manifest?.blocks.flatMap(({ layer, plainStream }) => (plainStream ? layer : [])));
  const supplied = behindGaps(layers).every((layer) => plain.has(layer));
  const cached = golden.manifest?.blocks.some(({ layer, site }) => site === "attn" && layers.includes(layer)) ?? true;
  return { layers, supplied, earlier: mayGrow && !supplied, cacheless: !cached || undefined };
}

/** One engine's share of a sweep. */
export interface SweepStep {
  layers: number[];
  window: Window;
}

/**
 * Splits the layers among engines that hold at most `size` each. An engine also loads the layer before its first, whose
 * hand-off nothing else would show.
 */
export function planSweep(golden: Run, layers: number[], size: number, done: ReadonlySet<number>): SweepStep[] {
  const windowOf = (own: number[]) =>
    planWindow(golden, [...layers.filter((layer) => own.includes(layer + 1)), ...own], false);
  const steps: SweepStep[] = [];
  for (const layer of layers.filter((own) => !done.has(own))) {
    const grown = [...(steps.at(-1)?.layers ?? []), layer];
    const joinsLast = windowOf(grown).layers.length <= size;
    if (joinsLast) steps.pop();
    const own = joinsLast ? grown : [layer];
    const window = windowOf(own);
    if (window.layers.length > size)
      throw new GoldensError(
        `layer ${layer} is replayed with layers ${ranges(window.layers)} loaded. Raise --window to ${window.layers.length}.`,
      );
    steps.push({ layers: own, window });
  }
  return steps;
}

export const layersOf = (blocks: Iterable<BlockId>) => [...new Set(Array.from(blocks, ({ layer }) => layer))];

export const unknownStream = "the golden does not show that its residual stream is a plain sum of the blocks' outputs";

/** Why an engine has loaded more layers than the replay needs, if it has. */
export function whyMore({ layers, earlier }: Window, blocks: BlockId[]): string | undefined {
  const loaded = layersOf(blocks);
  if (loaded.every((layer) => layers.includes(layer))) return undefined;
  const why =
    earlier && loaded.at(-1) === layers.at(-1)
      ? unknownStream
      : "this engine cannot leave any out: it has pipeline stages, runs on Ray or on several nodes, or builds its layers in a way of its own";
  return `layers ${ranges(loaded)} were loaded, since ${why}`;
}
