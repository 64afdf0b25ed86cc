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

export function coarsest(formats: Precision[]): Precision {
  return formats.reduce((a, b) => (roundoff[b] > roundoff[a] ? b : a));
}

/** A dump's float32 is often widened bfloat16, so it proves nothing. */
function precisionOf({ manifest }: Run) {
  return manifest?.precision ?? ({ activations: "bfloat16", weights: "8-bit", kvCache: "8-bit" } as const);
}

export function hasCoarseCache(runs: Run[]): boolean {
  return runs.some((run) => roundoff[precisionOf(run).kvCache] > roundoff.bfloat16);
}

/** The format of each independent rounding that lies between two runs' weights of a block. None, where they are the same. */
export function reroundedIn(golden: Run, candidate: Run, block: BlockId): Precision[] {
  const sides = [golden, candidate].flatMap(({ manifest }) => {
    if (!manifest?.precision) return [];
    const { weights, weightScheme, activations } = manifest.precision;
    const { binaryScales, plainScales } = manifest.blocks.find((own) => sameBlock(own, block)) ?? {};
    const format = weightScheme ? weights : activations;
    return { format, scheme: weightScheme ?? activations, binaryScales, plainScales: plainScales?.join() };
  });
  const [ours, theirs] = sides;
  if (!ours || !theirs) return [];
  // A declaration stands for one rounding of the golden's weights.
  if (theirs.scheme === "declared") return [coarsest([ours.format, theirs.format])];
  if (ours.scheme !== theirs.scheme)
    // Scales that are powers of two took a second rounding, unless the first one made them.
    return sides.flatMap(({ format, scheme, binaryScales }) =>
      binaryScales && format === "8-bit" && !/e8m0|mx|at load/.test(scheme) ? [format, format] : [format],
    );
  const known = ours.plainScales !== undefined && theirs.plainScales !== undefined;
  const differ = ours.binaryScales !== theirs.binaryScales || (known && ours.plainScales !== theirs.plainScales);
  return differ ? [coarsest([ours.format, theirs.format])] : [];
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
