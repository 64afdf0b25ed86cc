import { createHash } from "node:crypto";
import { relative, sep } from "node:path";
import { hasExpired } from "../../compare/waivers/outcome.ts";
import type { ResolvedTarget } from "../../harness/config/resolve-target.ts";
import type { Config } from "../../harness/config/schema.ts";
import { hideWithin, isCredential } from "../../harness/secrets.ts";
import type { NightlyResult } from "./result.ts";

/** What decides a verdict besides the commit and the device: the golden's id, and a digest of each setting. */
export type Basis = Required<Pick<NightlyResult, "golden" | "settings">>;

export function digestSettings(config: Config, target: ResolvedTarget, build: string): Basis["settings"] {
  // Runners that share a store have the project at different paths.
  const portable = (path?: string) => (path?.startsWith(config.folder + sep) ? relative(config.folder, path) : path);
  const settings = {
    ...target,
    reveal: undefined,
    model: portable(target.model),
    python: portable(target.python),
    build,
    blocks: config.blocks,
    tolerances: config.tolerances,
    waivers: (config.waivers ?? []).filter((waiver) => !hasExpired(waiver)).map(({ reason: _, ...terms }) => terms),
  };
  return Object.fromEntries(Object.entries(hideWithin(settings)).map(([name, value]) => [name, digest(value)]));
}

/** Why a stored result does not answer for the present config, if it does not. */
export function whyStale({ golden, settings }: NightlyResult, present: Basis): string | undefined {
  if (golden !== present.golden) return "it is against another golden";
  if (!settings) return "it does not say which settings it had";
  const changed = Object.keys({ ...settings, ...present.settings })
    .filter((name) => settings[name] !== present.settings[name])
    .map((name) => (name === "waivers" ? "the waivers in force" : name));
  return changed.length > 0 ? `${changed.join(", ")} changed` : undefined;
}

function digest(setting: unknown): string {
  const text = JSON.stringify(setting, (name, value) => {
    // A value that is merely unknown counts, since it may decide the verdict. Only its digest is stored.
    if (typeof value === "string" && isCredential([name, "text"])) return undefined;
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}
