import { basename, join, resolve } from "node:path";
import { resolveLocation } from "../goldens/stores/location.ts";
import type { NightlyConfig } from "../harness/config/nightly.ts";
import type { Config } from "../harness/config/schema.ts";

/** What overrides the config's `nightly` section. */
export interface HistoryOptions {
  store?: string;
  branch?: string;
  device?: string;
}

export type Settings = NightlyConfig & { repository: string; name: string; branch: string; store: string };

export function resolveSettings({ nightly = {}, folder }: Config, options: HistoryOptions): Settings {
  const given = nightly.repository ?? "https://github.com/vllm-project/vllm.git";
  // As for git, a colon before the first slash makes a URL.
  const isUrl = /^[^/]+:/.test(given);
  const repository = isUrl ? given : resolve(folder, given);
  const name = isUrl ? repository.replace(/^\w+:\/\/[^/]*\/|^[^/]+:|[?#].*|\/+$/g, "") : basename(repository);
  return {
    ...nightly,
    repository,
    name: nightly.name ?? name.replace(/\.git$/, ""),
    branch: options.branch ?? nightly.branch ?? "main",
    store: options.store ?? resolveLocation(folder, nightly.store ?? join(".goldens", "nightly")),
    device: options.device ?? nightly.device,
  };
}
