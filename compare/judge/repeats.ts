// What a block's copies show, and its limits for that. Figures of a `Split` are squares.
import type { Precision } from "../../goldens/run-folder/manifest.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { phases, type Split } from "../measure/copies.ts";
import type { CopyResult, Limit } from "../result.ts";
import { formatLimit, copies as policy, rows } from "./policy.ts";
import { pool, type Reading } from "./pool.ts";
import { coarsest } from "./precision.ts";

export type Copied = NonNullable<ReturnType<typeof copiesOf>>;

export const root = (square: number) => Math.sqrt(Math.max(0, square));

/** `roundings` lie between the two sides' weights. `rounding` is its response to one rounding. */
export function copiesOf({ copies, site }: BlockMeasure, roundings: Precision[], rounding: number) {
  if (!copies) return undefined;
  const explained = ({ least, attention, feedForward }: typeof policy.noise) =>
    Math.max(least, (site === "attn" ? attention : feedForward) * copies.response);
  const plainNoise = Math.max(formatLimit.bfloat16, rows.headroom.typical * rounding);
  const rerounded = roundings.length > 0 && coarsest(roundings);
  // Independent errors add in squares.
  const sizes = roundings.flatMap((format) => (format === "8-bit" ? 1 : format === "4-bit" ? policy.fourBits : []));
  const isCoarse = sizes.length > 0;
  const limit = rerounded
    ? {
        value: isCoarse ? explained(policy.weights) * Math.hypot(...sizes) : plainNoise,
        source: `what weights that were rounded anew to ${rerounded} explain${sizes.length > 1 ? `, in ${sizes.length} roundings` : ""}`,
      }
    : { value: policy.floor, source: "what may repeat with the same weights" };

  const noiseLimit = explained(policy.noise);
  const splits = phases.flatMap((phase) => copies.phases[phase] ?? []);
  const shown = splits.find((split) => repeats(split, limit)) ?? splits[0]!;
  // Neither part counts beyond its own limit.
  const healthy = ({ noise, repeating }: Split) =>
    Math.hypot(Math.min(root(noise), noiseLimit), Math.min(root(repeating), limit.value));
  const usual = Math.max(...splits.map(healthy));
  const floor = floorOf(shown, limit);
  const result: CopyResult = { repeating: root(shown.repeating), noise: root(shown.noise), limit, floor };
  return {
    ...copies,
    site,
    result,
    /** The noise that needs no 8-bit kernel to explain it, and the most that those explain. */
    plainNoise,
    noiseLimit,
    noise: Math.max(...splits.map(({ noise }) => root(noise))),
    /** The error that its rows have in a run with no fault: its noise, and what may repeat. */
    usual,
    /** Whether its weights were rounded anew, to 8 bits or fewer. */
    rerounded: isCoarse,
    // Only in attention do rows share a rounding, so that it does not average out.
    gainByChance: site === "attn" ? Math.min(usual, policy.standardErrors * copies.gainScatter) : 0,
  };
}

/** In units of the limit's square, less what noise is known to leave. */
export function readingOf({ repeating, scatter, noise }: Split, { value }: Limit): Reading {
  return {
    value: (repeating - policy.noiseThatRepeats ** 2 * noise) / value ** 2,
    scatter: Math.max(scatter, policy.leastScatter * noise) / value ** 2,
    noise: noise / value ** 2,
  };
}

export function repeats(split: Split, limit: Limit): boolean {
  return root(split.repeating) > floorOf(split, limit);
}

/** The smallest repeating error that fails one block. Noise decides only how far that is above the limit. */
function floorOf(split: Split, limit: Limit): number {
  const { value, reach } = pool([readingOf(split, limit)]);
  return root(split.repeating + (reach - value) * limit.value ** 2);
}
