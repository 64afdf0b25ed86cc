import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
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
  reveal?: string[];
}

/** Layers the config's top level, the named target, a `section` of the config and the caller's overrides, in that order. */
export function resolveTarget(
  config: Config,
  { target: name, ...overrides }: TargetOptions,
  section: Target = {},
): ResolvedTarget {
  const targets = config.targets ?? {};
  if (name !== undefined && !Object.hasOwn(targets, name))
    throw new GoldensError(
      `there is no target "${name}" in goldens.yaml (it has ${Object.keys(targets).join(", ") || "none"})`,
    );
  const named = (name !== undefined && targets[name]) || {};
  const configured = <Key extends keyof Target>(key: Key) => section[key] ?? named[key] ?? config[key];
  const launch = launchWords(overrides.launch ?? configured("launch") ?? []);
  // A bare name is the Hub's, or on the PATH.
  const located = (path?: string) => (path && /[./]/.test(path) ? configuredPath(config, launch, path) : path);
  return {
    model: overrides.model ?? located(configured("model")),
    backend: overrides.backend ?? configured("backend") ?? "vllm",
    python: overrides.python ?? located(configured("python")) ?? "python3",
    launch,
    engine: layerEngines([config.engine, named.engine, section.engine, overrides.engine]),
    env: { ...config.env, ...named.env, ...section.env, ...overrides.env },
    reveal: [config, named, section, overrides].flatMap(({ reveal = [] }) => reveal),
  };
}

/** A replay that forgot `--target` would run the trusted model again, and pass. `trusted` cannot have been meant. */
export function requireTarget(config: Config, options: TargetOptions & { server?: string }, trusted?: string): void {
  if (options.target ?? options.model ?? options.python ?? options.launch ?? options.server) return;
  const differs = (target: string) => !isDeepStrictEqual(resolveTarget(config, { target }), resolveTarget(config, {}));
  const names = Object.keys(config.targets ?? {});
  if (names.some((name) => name !== trusted && differs(name)))
    throw new GoldensError(
      `say which target is the port, with --target (goldens.yaml has ${names.join(", ")}). For the settings at its top level, add an empty target and name that.`,
    );
}

/** A later argument replaces an earlier one whole, but a dotted key sets one field of it. */
function layerEngines(layers: Target["engine"][]): Record<string, unknown> {
  const set = (within: unknown, [name, ...rest]: string[], value: unknown): unknown =>
    name === undefined ? value : { ...(within as object), [name]: set(Object(within)[name], rest, value) };
  const settings = layers.flatMap((layer) => Object.entries(layer ?? {}));
  return settings.reduce((engine, [key, value]) => set(engine, key.split("."), value) as typeof engine, {});
}

/** Starts a path at the config's folder, if it leads somewhere. Behind a launch prefix it belongs to another machine. */
export function configuredPath({ folder }: Config, launch: string[], path: string): string {
  return launch.length === 0 && existsSync(resolve(folder, path)) ? resolve(folder, path) : path;
}

function launchWords(launch: string | string[]): string[] {
  if (typeof launch !== "string") return launch;
  // A YAML block ends in a line break, after which the shell would look for the command in vain.
  const prefix = launch.trim();
  return prefix ? ["sh", "-c", `exec ${prefix} "$@"`, "sh"] : [];
}
