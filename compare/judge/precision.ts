import { sameBlock } from "../../goldens/run/block-id.ts";
import type { BlockId, Run, Site } from "../../goldens/run/run.ts";
import type { Precision } from "../../goldens/run-folder/manifest.ts";
import { roundoff } from "./policy.ts";

export interface Formats {
  /** What rows are held in between kernels. */
  rows: Precision;
  /** The coarsest format that a kernel computes in, or may, where that is not known. */
  kernels: Precision;
  known: boolean;
}

function coarsest(formats: Precision[]): Precision {
  return formats.reduce((a, b) => (roundoff[b] > roundoff[a] ? b : a));
}

/** A dump's float32 is often widened bfloat16, so it proves nothing. */
function precisionOf({ manifest }: Run) {
  return manifest?.precision ?? ({ activations: "bfloat16", weights: "8-bit", kvCache: "8-bit" } as const);
}

export function hasCoarseCache(runs: Run[]): boolean {
  return runs.some((run) => roundoff[precisionOf(run).kvCache] > roundoff.bfloat16);
}

/** The format to which a block's weights were rounded anew, where the two runs do not have the same weights. */
export function reroundedIn(golden: Run, candidate: Run, block: BlockId): Precision | undefined {
  const runs = [golden, candidate];
  if (!runs.every(({ manifest }) => manifest?.precision)) return undefined;
  const [ours, theirs] = runs.map(({ manifest }) => ({
    scheme: manifest?.precision?.weightScheme ?? manifest?.precision?.activations,
    scales: manifest?.blocks.find((own) => sameBlock(own, block))?.binaryScales,
  }));
  if (ours!.scheme === theirs!.scheme && ours!.scales === theirs!.scales) return undefined;
  return coarsest(
    runs.map(({ manifest }) => manifest!.precision!).map((own) => (own.weightScheme ? own.weights : own.activations)),
  );
}

/** `site` is absent for what lies between blocks. */
export function formatsOf(runs: Run[], site?: Site): Formats {
  const precisions = runs.map(precisionOf);
  const rows = coarsest(precisions.map(({ activations }) => activations));
  const inside = precisions.flatMap(({ weights, kvCache }) =>
    site === "attn" ? [weights, kvCache] : site ? [weights] : [],
  );
  return { rows, kernels: coarsest([rows, ...inside]), known: runs.every(({ manifest }) => manifest?.precision) };
}
