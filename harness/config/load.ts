import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Config } from "./schema.ts";

export interface ConfigOption {
  /** The path of a config file. By default, the nearest `goldens.yaml` in the working folder or above it. */
  config?: string;
}

export function configPath({ config }: ConfigOption): string | undefined {
  return config === undefined ? findConfig(process.cwd()) : resolve(config);
}

export async function loadConfig(options: ConfigOption = {}): Promise<Config> {
  const path = configPath(options);
  if (path === undefined) return { folder: process.cwd() };
  const { readConfig } = await import("./read.ts");
  return { ...(await readConfig(path)), folder: dirname(path) };
}

export function configIn(folder: string): string | undefined {
  return ["goldens.yaml", "goldens.yml"].map((name) => join(folder, name)).find(existsSync);
}

function findConfig(folder: string): string | undefined {
  return configIn(folder) ?? (dirname(folder) === folder ? undefined : findConfig(dirname(folder)));
}
