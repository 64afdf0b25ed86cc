import type { TokenNoise } from "../../goldens/logprobs/noise.ts";
import type { Precision } from "../../goldens/run-folder/manifest.ts";
import { count } from "../../harness/format.ts";
import { tokens as policy, roundoff } from "../judge/policy.ts";
import type { Limit } from "../result.ts";

export type LimitName = "error" | "kl" | "gain" | "shift";

export interface TokenLimits extends Record<LimitName, Limit> {
  /** The logit error that flipped routes can leave in one prompt. A flip is as large in any format, only rarer. */
  local: Limit;
  /** With unknown formats, an error above this needs a coarser format than the controls ran in. */
  likeControls: Limit | undefined;
  /** The controls that are further off than formats explain. */
  rejected: { index: number; name: LimitName | undefined; value: number; limit: number }[];
}

const formatNames: Partial<Record<Precision, string>> = { bfloat16: "bf16", "8-bit": "fp8" };

/** docs/logprobs.md derives these. `spacing` is the distance between neighbouring logits in their own format. */
function floors(unit: number, spacing: number): Record<LimitName, number> {
  const { error, kl, systematic } = policy;
  const shared = Math.min(Math.max(systematic.roundings * unit, systematic.least), systematic.most);
  return {
    error: Math.min(error.ofRoot * Math.sqrt(unit), error.most) + spacing / 2,
    kl: kl + spacing ** 2 / 12,
    gain: shared,
    shift: shared,
  };
}

export function tokenLimits(format: Precision | undefined, spacing: number, controls: TokenNoise[]): TokenLimits {
  const [assumed, bf16] = [roundoff[format ?? "8-bit"], roundoff.bfloat16];
  const floor = floors(assumed, spacing);
  const byFormat = format ? `${formatNames[format] ?? format} rounding` : "fp8 rounding, as the formats are unknown";

  const rejected: TokenLimits["rejected"] = [];
  const sound = controls.filter((control, index) => {
    // Gain and shift are allowed a bias that depends on the run, so only the control's own comparison can judge them.
    const name = (["error", "kl"] as const).find((measure) => control[measure] > floor[measure]);
    if (name || control.faulty)
      rejected.push({ index, name, value: control[name ?? "error"], limit: floor[name ?? "error"] });
    return !name && !control.faulty && control.steps > 0;
  });

  function limit(name: LimitName, least: number, source = byFormat): Limit {
    const noise = Math.max(0, ...sound.map((control) => Math.min(control[name], floor[name])));
    const value = policy.overControls * noise;
    if (value <= least) return { value: least, source };
    return { value, source: `${policy.overControls} times the noise of ${count(sound.length, "control")}` };
  }

  const informative = !format && sound.some(({ error }) => error > 0);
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
