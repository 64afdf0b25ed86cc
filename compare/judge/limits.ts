import type { NoiseLevel } from "../../goldens/stored/manifest.ts";
import type { Tolerances } from "../../harness/config/capture.ts";
import { count, percent } from "../../harness/format.ts";
import { median } from "../measure/statistics.ts";
import type { Limit } from "../result.ts";
import { formatLimit, rows as policy, pooling } from "./policy.ts";
import type { Formats } from "./precision.ts";
import type { JudgedCopies } from "./repeats.ts";

/** Everything that says how large a healthy difference of one tensor is. */
export interface Yardsticks {
  formats: Formats;
  /** From the golden's pass with inputs shaken by one bfloat16 rounding. */
  rounding?: NoiseLevel;
  /** The same for the blocks of nearby layers. */
  nearbyRounding: NoiseLevel[];
  /** How many times more roundings than a block's lie behind this tensor. */
  depth: number;
  /** Where a softmax can turn a rounding into a large error in a few rows: the error that a tenth of the rows exceed. */
  tail?: number;
  /** Whether it is known to be the output of attention. */
  isAttention?: boolean;
  controls: NoiseLevel[];
  /** From the block's copies: what its rows' error is where nothing is wrong. */
  copies?: Pick<JudgedCopies, "usual" | "response">;
  /** The part of its rows' gain that the copies show to be rounding. */
  gainByChance?: number;
  /** Whether attention reads a cache that is coarser than its rows. */
  coarseCache?: boolean;
  /** Where there are no copies: the same tensor in nearby layers of this comparison. */
  peers: NoiseLevel[];
  /** The whole error of nearby layers that ran freely. Their kernels' noise is a part of it. */
  freePeers?: number[];
  /** The tensor's own level, which stands in for peers when one part of it is held against the rest. */
  own: NoiseLevel;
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
  /** For a gain that many rows share, before noise is allowed for. */
  gain: number;
  /** What its copies show that noise adds to that. */
  gainByChance?: number;
  /** What needs no peer or coarse format to excuse it. */
  safe: number;
  /** Whether the user set them, so that no allowance applies. */
  fixed: boolean;
}

const { headroom, rowFactor, tailFactor } = policy;

const highest = (limits: (Limit | undefined)[]) => limits.reduce((a, b) => (b && b.value > a!.value ? b : a))!;

export function deriveLimits(
  yardsticks: Yardsticks,
  { exact, exactSource = "--exact", tolerances }: Overrides,
): Limits {
  if (fixesLimits({ exact, tolerances })) {
    const limit = exact
      ? { value: 0, source: exactSource }
      : { value: tolerances!.error!, source: "the tolerance given" };
    return { typical: limit, row: limit, rareRow: limit.value, gain: Infinity, safe: Infinity, fixed: true };
  }
  const { own, tail, isAttention, peers } = yardsticks;
  const [safe, safeRow] = [safeLimit("typical", yardsticks), safeLimit("worst", yardsticks)];
  const typical = highest([safe, coarseLimit("typical", yardsticks)]);
  // A block's own errors count only as far as they look healthy, or a fault would raise its own limit.
  const assumed = highest([
    { ...typical, value: (tail === undefined ? rowFactor.plain : rowFactor.longTail) * typical.value },
    { value: tailFactor * Math.min(tail ?? 0, safe.value), source: `${tailFactor} × the error of its worst tenth` },
    coarseLimit("worst", yardsticks),
  ]);
  const row = highest([assumed, multiple("worst", Math.min(own.typical, safe.value / 2), "its own median"), safeRow]);
  // What most nearby layers have too is not rare, and a limit from this block's own healthy runs holds its tail already.
  const hasRareRows = isAttention && tail && median(peers.map(({ worst }) => worst)) <= row.value;
  return {
    typical,
    row,
    rareRow: Math.max(row.value, hasRareRows ? policy.rare.factor * assumed.value : 0),
    gain: formatLimit[yardsticks.formats.rows] / 2,
    gainByChance: yardsticks.gainByChance,
    safe: safe.value,
    fixed: false,
  };
}

function multiple(level: keyof NoiseLevel, healthy: number, source: string): Limit {
  return { value: headroom[level] * healthy, source: `${headroom[level]} × ${percent(healthy)}, ${source}` };
}

/** The rows' format, the block's response to rounding, and the controls each give a limit that needs no excuse. */
function safeLimit(level: keyof NoiseLevel, { formats, rounding, nearbyRounding, controls, depth }: Yardsticks): Limit {
  // One worst row is a poor estimate of a tail, so the neighbours' count too.
  const shaken = Math.max(
    rounding?.[level] ?? 0,
    level === "worst" ? median(nearbyRounding.map(({ worst }) => worst)) : 0,
  );
  return highest([
    { value: formatLimit[formats.rows] * Math.sqrt(depth), source: `what ${formats.rows} explains` },
    multiple(level, shaken, "its response to one rounding"),
    controlLimit(level, controls),
  ]);
}

/** A multiple of the noise of 8-bit kernels would pass what no such kernel explains. */
function controlLimit(level: keyof NoiseLevel, controls: NoiseLevel[]): Limit {
  const ceiling = (level === "typical" ? 1 : rowFactor.longTail) * formatLimit["8-bit"];
  // A row beyond that took other experts or tokens, which says nothing of the arithmetic.
  const levels = controls.map((control) => control[level]).filter((value) => value <= policy.rare.factor * ceiling);
  const noise = Math.max(0, ...levels);
  const limit = multiple(level, noise, `from ${count(controls.length, "control")}`);
  const most = Math.max(ceiling, policy.pastCeiling * noise);
  if (limit.value <= most) return limit;
  return {
    value: most,
    source: `what 8-bit kernels explain, or ${policy.pastCeiling} × the controls' ${percent(noise)}`,
  };
}

/** Kernels in a coarser format allow more, but only as much as the block's copies, or else its peers, show that they need. */
function coarseLimit(level: keyof NoiseLevel, yardsticks: Yardsticks): Limit | undefined {
  const { formats, rounding, nearbyRounding, peers, freePeers = [], own, tail, copies } = yardsticks;
  if (formats.kernels === formats.rows) return undefined;
  if (copies) {
    // Other chunks move rows between reading the cache and not, which the short copies cannot show.
    const usual = Math.max(copies.usual, yardsticks.coarseCache ? copies.response / headroom.typical : 0);
    const times = policy.overCopies[level === "worst" ? "row" : tail === undefined ? "group" : "attentionGroup"];
    return { value: times * usual, source: `${times} × ${percent(usual)}, the noise of its copies` };
  }
  const factor = level === "typical" ? 1 : rowFactor.longTail;
  const ceiling = { value: factor * formatLimit[formats.kernels], source: `what ${formats.kernels} kernels explain` };
  const usualRounding = median(nearbyRounding.map(({ typical }) => typical));
  const sensitivity = rounding && usualRounding > 0 ? Math.max(1, rounding.typical / usualRounding) : 1;
  // With no softmax, a worst row far beyond the usual one is a fault that the layers share.
  const healthyPart = (peer: NoiseLevel) =>
    tail === undefined ? Math.min(peer[level], headroom.typical * peer.typical) : peer[level];
  const mostNoise = freePeers.length >= pooling.fewestLayers ? median(freePeers) : Infinity;
  const needed =
    peers.length >= pooling.fewestLayers
      ? multiple(level, median(peers.map(healthyPart)) * sensitivity, "as in nearby layers")
      : mostNoise < own.typical
        ? multiple(level, mostNoise, "the whole error of nearby layers")
        : multiple(level, own.typical, `its own level, which ${formats.kernels} kernels would explain`);
  return needed.value < ceiling.value ? needed : ceiling;
}
