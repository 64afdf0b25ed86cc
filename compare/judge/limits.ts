import type { NoiseLevel } from "../../goldens/stored/manifest.ts";
import type { Tolerances } from "../../harness/config/capture.ts";
import { count, percent } from "../../harness/format.ts";
import { median } from "../measure/statistics.ts";
import type { Limit } from "../result.ts";
import { type Formats, formatLimit, roundoff } from "./precision.ts";

/** Everything that says how large a healthy difference of one tensor is. */
export interface Yardsticks {
  formats: Formats;
  /** From the golden's pass with inputs shaken by one bfloat16 rounding. */
  rounding?: NoiseLevel;
  controls: NoiseLevel[];
  /** The same tensor in nearby layers of this comparison, each with its own `rounding`. */
  peers: (NoiseLevel & { rounding?: NoiseLevel })[];
  /** The tensor's own level, which stands in for peers when one part of it is held against the rest. */
  own: NoiseLevel;
}

export interface Overrides {
  exact?: boolean;
  tolerances?: Tolerances;
}

export interface Limits {
  /** For the error that many rows share. */
  typical: Limit;
  /** For one row alone. */
  row: Limit;
  /** For a gain that many rows share, before noise is allowed for. */
  gain: number;
  /** What needs no peer or coarse format to excuse it. */
  safe: number;
  /** Whether the user set them, so that no allowance applies. */
  fixed: boolean;
}

/** Healthy levels differ by up to this factor between layers, and between one healthy port and another. */
const headroom = 2.5;
/** One row's error scatters this much more than a group's. */
export const rowFactor = 2.5;
/** Fewer cannot outvote a faulty one. */
const fewestPeers = 3;

const highest = (limits: (Limit | undefined)[]) => limits.reduce((a, b) => (b && b.value > a!.value ? b : a))!;

export function deriveLimits(yardsticks: Yardsticks, { exact, tolerances }: Overrides): Limits {
  if (exact || tolerances?.error !== undefined) {
    const limit = exact
      ? { value: 0, source: "--exact" }
      : { value: tolerances!.error!, source: "the tolerance given" };
    return { typical: limit, row: limit, gain: Infinity, safe: Infinity, fixed: true };
  }
  const typical = limitFor("typical", 1, yardsticks);
  const row = limitFor("worst", rowFactor, yardsticks).limit;
  return {
    typical: typical.limit,
    row: highest([{ ...typical.limit, value: rowFactor * typical.limit.value }, row]),
    gain: (formatLimit[yardsticks.formats.rows] * 2) / 3,
    safe: typical.safe,
    fixed: false,
  };
}

/**
 * The rows' format, the block's response to rounding, and the controls each give a limit that is safe. Kernels in a
 * coarser format allow more, but only as much as the block's peers show that they need.
 */
function limitFor(
  level: keyof NoiseLevel,
  factor: number,
  { formats, rounding, controls, peers, own }: Yardsticks,
): { limit: Limit; safe: number } {
  const scaled = (healthy: number, source: string) => ({
    value: headroom * healthy,
    source: `${headroom} × ${percent(healthy)}, ${source}`,
  });
  const finer = formatLimit[formats.rows] / formatLimit.bfloat16;
  const safe = highest([
    { value: factor * formatLimit[formats.rows], source: `what ${formats.rows} explains` },
    rounding && scaled(rounding[level] * finer, "its response to one rounding"),
    scaled(Math.max(0, ...controls.map((control) => control[level])), `from ${count(controls.length, "control")}`),
  ]);
  if (roundoff[formats.kernels] <= roundoff[formats.rows]) return { limit: safe, safe: safe.value };

  const peersRounding = median(peers.map((peer) => peer.rounding?.typical ?? Number.NaN));
  const sensitivity = Math.max(1, (rounding?.typical ?? 0) / peersRounding || 1);
  const ceiling = { value: factor * formatLimit[formats.kernels], source: `what ${formats.kernels} kernels explain` };
  const needed =
    peers.length >= fewestPeers
      ? scaled(
          median(peers.map((peer) => peer[level])) * (Number.isFinite(sensitivity) ? sensitivity : 1),
          "as in nearby layers",
        )
      : scaled(own.typical * factor, `its own median, which ${formats.kernels} kernels would explain`);
  return { limit: highest([safe, needed.value < ceiling.value ? needed : ceiling]), safe: safe.value };
}
