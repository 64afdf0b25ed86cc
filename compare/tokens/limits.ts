import type { TokenNoise } from "../../goldens/logprobs/noise.ts";
import { count } from "../../harness/format.ts";

export const limitNames = ["error", "kl", "gain", "shift"] as const;
export type LimitName = (typeof limitNames)[number];

export interface Limit {
  value: number;
  source: string;
}

export interface Limits extends Record<LimitName, Limit> {
  /** The logit error that flipped routes can leave in one prompt. A flip is as large in any format, only rarer. */
  local: Limit;
  /** With unknown formats, an error above this needs a coarser format than the controls ran in. */
  likeControls: Limit | undefined;
  /** The controls that are further off than formats explain. */
  rejected: { index: number; name: LimitName | undefined; value: number; limit: number }[];
}

const bf16 = 2 ** -8;
const fp8 = 2 ** -4;
const formatNames = new Map([
  [2 ** -24, "float32"],
  [2 ** -11, "float16"],
  [bf16, "bf16"],
  [fp8, "fp8"],
]);
const controlMultiple = 3;

/** docs/logprobs.md derives these. `spacing` is the distance between neighbouring logits in their own format. */
function floors(roundoff: number, spacing: number): Record<LimitName, number> {
  const systematic = Math.min(Math.max(2 * roundoff, 1e-4), 0.02);
  return {
    error: Math.min(8 * Math.sqrt(roundoff), 1) + spacing / 2,
    kl: 0.2 + spacing ** 2 / 12,
    gain: systematic,
    shift: systematic,
  };
}

export function tokenLimits(roundoff: number | undefined, spacing: number, controls: TokenNoise[]): Limits {
  const assumed = roundoff ?? fp8;
  const floor = floors(assumed, spacing);
  const format =
    roundoff === undefined
      ? "fp8 rounding, as the formats are unknown"
      : `${formatNames.get(roundoff) ?? "the format's"} rounding`;

  const rejected: Limits["rejected"] = [];
  const sound = controls.filter((control, index) => {
    // Gain and shift are allowed a bias that depends on the run, so only the control's own comparison can judge them.
    const name = (["error", "kl"] as const).find((measure) => control[measure] > floor[measure]);
    if (name || control.faulty)
      rejected.push({ index, name, value: control[name ?? "error"], limit: floor[name ?? "error"] });
    return !name && !control.faulty && control.steps > 0;
  });

  function limit(name: LimitName, least: number, source = format): Limit {
    const noise = Math.max(0, ...sound.map((control) => Math.min(control[name], floor[name])));
    const value = controlMultiple * noise;
    if (value <= least) return { value: least, source };
    return { value, source: `${controlMultiple} times the noise of ${count(sound.length, "control")}` };
  }

  const informative = roundoff === undefined && sound.some(({ error }) => error > 0);
  return {
    error: limit("error", floor.error),
    kl: limit("kl", floor.kl, "what flipped routes explain"),
    gain: limit("gain", floor.gain),
    shift: limit("shift", floor.shift),
    local: limit("error", floors(Math.max(assumed, bf16), spacing).error),
    likeControls: informative
      ? limit("error", floors(bf16, spacing).error, `bf16 rounding, which explains ${count(sound.length, "control")}`)
      : undefined,
    rejected,
  };
}
