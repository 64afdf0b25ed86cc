import type { Run } from "../goldens/run/run.ts";
import type { Manifest } from "../goldens/run-folder/manifest.ts";
import { requireTarget, resolveTarget } from "../harness/config/resolve-target.ts";
import { GoldensError } from "../harness/errors.ts";
import type { Taps } from "./engine/load.ts";
import { type EngineTarget, inheritFrom } from "./engine/settings.ts";
import { referenceTarget } from "./reference.ts";
import { planReplay, type ReplayPlan } from "./replay.ts";
import type { CaptureRunOptions, Configured } from "./request.ts";

export function engineTarget(options: Configured, golden: Run | undefined): EngineTarget {
  const trusted = golden?.manifest?.asked?.target;
  if (trusted !== undefined) requireTarget(options.config, options, trusted);
  const { model, ...target } = inheritFrom(golden?.manifest, resolveTarget(options.config, options));
  if (model === undefined) throw new GoldensError("no model is named. Pass --model, or set `model` in goldens.yaml.");
  return options.reference ? referenceTarget({ ...target, model }) : { ...target, model };
}

export function tapsOf({ config, tokensOnly }: Configured): Taps {
  return !tokensOnly && (config.blocks ?? {});
}

export function scopeOf({ layers, cases }: Pick<Configured, "layers" | "cases">): Manifest["scope"] {
  return layers || cases ? { layers, cases } : undefined;
}

/** What a manifest says of the request. Of the options it has only the names, since their values may be secret. */
export function kindOf(options: Omit<CaptureRunOptions, "out">): Pick<Manifest, "kind" | "scope" | "asked"> {
  const names = ["model", "backend", "python", "launch", "engine", "env"] as const;
  const given = names.filter((name) => Object.keys(options[name] ?? {}).length > 0);
  const asked = { target: options.target, options: given };
  return options.replay === undefined ? { kind: "golden", asked } : { kind: "replay", scope: scopeOf(options), asked };
}

export function prepareReplay(
  options: Configured,
  golden: Run,
  part: Pick<ReplayPlan, "window" | "head"> = {},
): Promise<ReplayPlan> {
  const { config, layers, cases, deep = config.deep } = options;
  return planReplay({ golden, layers, cases, deep, taps: tapsOf(options), ...part });
}
