import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { GoldensError } from "../errors.ts";
import type { Config } from "./schema.ts";
import type { Target } from "./target.ts";

/** A target's name in `goldens.yaml`, and settings that override it. */
export interface TargetOptions extends Target {
  target?: string;
}

export interface ResolvedTarget {
  model: string | undefined;
  backend: "vllm" | "transformers";
  python: string;
  launch: string[];
  engine: Record<string, unknown>;
  env: Record<string, string>;
}

/** Layers the config's top level, the named target and the caller's overrides, in that order. */
export function resolveTarget(config: Config, { target: name, ...overrides }: TargetOptions): ResolvedTarget {
  const targets = config.targets ?? {};
  if (name !== undefined && !Object.hasOwn(targets, name))
    throw new GoldensError(
      `there is no target "${name}" in goldens.yaml (it has ${Object.keys(targets).join(", ") || "none"})`,
    );
  const named = (name !== undefined && targets[name]) || {};
  const launch = launchWords(overrides.launch ?? named.launch ?? config.launch ?? []);
  // Behind a launch prefix, paths belong to another machine.
  const fromConfig = (path?: string) =>
    path && launch.length === 0 && /[./]/.test(path) && existsSync(resolve(config.folder, path))
      ? resolve(config.folder, path)
      : path;
  return {
    model: overrides.model ?? fromConfig(named.model ?? config.model),
    backend: overrides.backend ?? named.backend ?? config.backend ?? "vllm",
    python: overrides.python ?? fromConfig(named.python ?? config.python) ?? "python3",
    launch,
    engine: { ...config.engine, ...named.engine, ...overrides.engine },
    env: { ...config.env, ...named.env, ...overrides.env },
  };
}

function launchWords(launch: string | string[]): string[] {
  return typeof launch === "string" ? ["sh", "-c", `exec ${launch} "$@"`, "sh"] : launch;
}
