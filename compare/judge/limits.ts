import type { NoiseLevel } from "../../goldens/run-folder/manifest.ts";
import type { Tolerances } from "../../harness/config/capture.ts";
import { count, percent } from "../../harness/format.ts";
import type { Limit } from "../result.ts";
import { formatLimit, rows as policy } from "./policy.ts";
import type { Formats } from "./precision.ts";
import type { Copied } from "./repeats.ts";
import { levelOf, type Sample, worstTenth } from "./sample.ts";

/** All that says how large a healthy difference of one tensor is. No other layer of the candidate has a part in it. */
export interface Basis {
  formats: Formats;
  controls: NoiseLevel[];
  /** The golden's response to one rounding of the block's input. */
  rounding?: NoiseLevel;
  copies?: Copied;
  /** How many times more roundings than a block's lie behind this tensor. */
  depth?: number;
  /** Whether a softmax lies before it, which turns a rounding into a large error in a few rows. `maybe` where it is unknown. */
  softmax?: "yes" | "maybe";
  /** Whether attention reads a cache that is coarser than its rows. */
  coarseCache?: boolean;
  /** Whether both runs are seen to read that cache in the same rows. */
  cacheAlike?: boolean;
  /** How far rounding alone may move a gain that rows share. */
  gainByChance?: number;
}

export interface Overrides {
  exact?: boolean;
  /** Why, where the user did not ask for that. */
  exactSource?: string;
  tolerances?: Tolerances;
}

/** Whether the user set the limits, in place of the derived ones. */
export function fixesLimits({ exact, tolerances }: Overrides): boolean {
  return Boolean(exact) || tolerances?.error !== undefined;
}

export interface Limits {
  /** For the error that many rows share. */
  typical: Limit;
  /** For one row alone. */
  row: Limit;
  /** For the very few rows in which a softmax is at its most sensitive. */
  rareRow: number;
  /** For a gain that many rows share: what the format explains, and that with the rows' noise allowed for. */
  gain: number;
  sharedGain: Limit;
  /** What needs no coarse format to explain it. */
  safe: number;
  /** Whether the user set them, so that no allowance applies. */
  fixed: boolean;
}

/** What coarser kernels add to the limits. */
type Coarse = Record<"typical" | "row", Limit>;

const { headroom, rowFactor, overNoise } = policy;

const highest = (...limits: (Limit | undefined)[]) => limits.reduce((a, b) => (b && b.value > a!.value ? b : a))!;

function multiple(times: number, healthy: number, source: string): Limit {
  return { value: times * healthy, source: `${times} × ${percent(healthy)}, ${source}` };
}

/** The limits that a pass needs. */
export function deriveLimits(sample: Sample, basis: Basis, overrides: Overrides): Limits {
  const { exact, exactSource = "--exact", tolerances } = overrides;
  if (fixesLimits(overrides)) {
    const limit = exact
      ? { value: 0, source: exactSource }
      : { value: tolerances!.error!, source: "the tolerance given" };
    const [gain, safe] = [Infinity, Infinity];
    return { typical: limit, row: limit, rareRow: limit.value, gain, sharedGain: limit, safe, fixed: true };
  }
  const { formats, copies } = basis;
  return limitsWith(sample, basis, copies && formats.kernels !== formats.rows ? byCopies(copies, basis) : undefined);
}

/**
 * The limits that would hold if the tensor's noise were that of healthy 8-bit kernels, where nothing shows that it is.
 * What is within them is in doubt, and never passes. Nothing, where it has no such noise.
 */
export function limitsAmidNoise(sample: Sample, basis: Basis, { safe }: Limits): Limits | undefined {
  const { formats, copies, softmax, coarseCache } = basis;
  const isCoarse = formats.kernels !== formats.rows;
  const noise = copies?.noise ?? levelOf(sample, coarseCache).typical;
  if ((copies && isCoarse) || headroom.typical * noise <= safe) return undefined;
  if (copies) return limitsWith(sample, basis, byCopies(copies, basis));
  const format = isCoarse ? formats.kernels : "8-bit";
  const upTo = (factor: number, value: number) => ({
    value: Math.min(value, factor * formatLimit[format]),
    source: `what ${format} kernels would explain`,
  });
  const tail = softmax ? policy.scatter.tail * worstTenth(sample) : 0;
  return limitsWith(sample, basis, {
    typical: upTo(1, headroom.typical * noise),
    row: upTo(rowFactor.longTail, Math.max(overNoise.row * noise, tail)),
  });
}

function byCopies({ usual, response }: Copied, { softmax, coarseCache, cacheAlike }: Basis): Coarse {
  // Other chunks or kernels move rows between reading the cache and not, which the short copies cannot show.
  const byCache = coarseCache && !cacheAlike ? response / headroom.typical : 0;
  const source = byCache > usual ? "what an 8-bit cache may add" : "the error of its copies";
  const times = (factor: number) => multiple(factor, Math.max(usual, byCache), source);
  return { typical: times(softmax ? overNoise.attentionGroup : overNoise.group), row: times(overNoise.row) };
}

function limitsWith(sample: Sample, basis: Basis, coarse?: Coarse): Limits {
  const { formats, softmax, gainByChance = 0 } = basis;
  const safe = plainLimit("typical", basis);
  const typical = highest(safe, coarse?.typical);
  const { summary } = sample;
  // The rows' scatter says how far one of them may lie from the rest, but only as far as it looks healthy.
  const tail = softmax ? worstTenth(sample) : 0;
  const assumed = highest(
    { ...typical, value: (softmax ? rowFactor.longTail : rowFactor.plain) * typical.value },
    multiple(policy.scatter.tail, Math.min(tail, safe.value), "the error of its worst tenth"),
    multiple(policy.scatter.median, Math.min(summary.typical, safe.value / 2), "its median"),
    coarse?.row,
  );
  const row = highest(assumed, plainLimit("worst", basis));
  const noise = apartFromGain(summary.error, summary.gain);
  const chance = Math.max(policy.gain.ofNoise * noise, Math.min(gainByChance, policy.gain.mostOfNoise * noise));
  const byFormat = policy.gain.ofFormat * formatLimit[formats.rows];
  return {
    typical,
    row,
    // A limit from this block's own healthy runs holds its tail already.
    rareRow: Math.max(row.value, softmax === "yes" && tail > 0 ? policy.rare.factor * assumed.value : 0),
    gain: byFormat,
    sharedGain: { value: byFormat + chance + noise ** 2, source: "what rounding explains" },
    safe: safe.value,
    fixed: false,
  };
}

/** The part of an error that a gain does not account for. */
export function apartFromGain(error: number, gain: number): number {
  return Math.sqrt(Math.max(0, error ** 2 - gain ** 2));
}

/** The rows' format, the block's response to rounding, and the controls each give a limit that needs no coarse format. */
function plainLimit(level: keyof NoiseLevel, { formats, rounding, controls, depth = 1 }: Basis): Limit {
  return highest(
    { value: formatLimit[formats.rows] * Math.sqrt(depth), source: `what ${formats.rows} explains` },
    multiple(headroom[level], rounding?.[level] ?? 0, "the error from rounding its input once"),
    controlLimit(level, controls),
  );
}

/** A multiple of the noise of 8-bit kernels would pass what no such kernel explains. */
function controlLimit(level: keyof NoiseLevel, controls: NoiseLevel[]): Limit {
  const ceiling = (level === "typical" ? 1 : rowFactor.longTail) * formatLimit["8-bit"];
  // A row beyond that took other experts or tokens, which says nothing of the arithmetic.
  const levels = controls.map((control) => control[level]).filter((value) => value <= policy.rare.factor * ceiling);
  const noise = Math.max(0, ...levels);
  const limit = multiple(headroom[level], noise, `from ${count(controls.length, "control")}`);
  const most = Math.max(ceiling, policy.pastCeiling * noise);
  if (limit.value <= most) return limit;
  return {
    value: most,
    source: `what 8-bit kernels explain, or ${policy.pastCeiling} × the controls' ${percent(noise)}`,
  };
}
