import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { Command } from "commander";
import { requireLocal } from "../goldens/stores/location.ts";
import { loadConfig } from "../harness/config/load.ts";
import { GoldensError } from "../harness/errors.ts";
import { isReport, startOf } from "./earlier-reports.ts";
import { formats } from "./output.ts";

const dataName = /\.(gz|pth?|safetensors|np[yz])$/i;
const dataKey = /"(traceEvents|deviceProperties|top_logprobs|token_logprobs)"\s*:/;

/** Refuses, before any work, report paths that would overwrite an input or each other. */
export async function checkReportPaths(command: Command): Promise<void> {
  const options = command.opts();
  const given = [...command.args, options.control, options.config, options.store, options.replay, options.out]
    .flat()
    .filter((input) => typeof input === "string");
  const taken = new Map<string, string>();
  for (const flag of formats.filter((name) => options[name] !== undefined)) {
    const path: string = options[flag];
    const refusal = (why: string) => new GoldensError(`--${flag} ${path} ${why}. Give that report another file.`);
    requireLocal(path, `--${flag}`);
    const key = path === "-" ? path : identity(path);
    if (taken.has(key) && path === "-")
      throw new GoldensError("only one report can go to stdout: give the others a file");
    if (taken.has(key) && path !== "/dev/null") throw refusal(`is also the file of --${taken.get(key)}`);
    taken.set(key, flag);
    if (path === "-") continue;
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw refusal("is a folder");
    if (given.some((input) => identity(input) === key)) throw refusal("is an input of this command");
    const start = startOf(path);
    if (start === "" || isReport(path)) continue;
    if (/^goldens\.ya?ml$/.test(basename(path))) throw refusal("is a config file");
    const owner = [...given, ...(await configuredInputs(options.config))].find((input) => isPartOf(path, input));
    if (owner) throw refusal(`would overwrite a file of ${owner}`);
    // As in `trace --json A B`, where the flag was taken for a switch.
    if (dataName.test(path) || dataKey.test(start)) throw refusal("holds a trace, tensors or responses");
  }
}

/** Equal for all names of one file, whether or not it exists yet. */
function identity(path: string): string {
  if (!existsSync(path)) return join(identity(dirname(resolve(path))), basename(resolve(path)));
  const { dev, ino } = statSync(path, { bigint: true });
  return `${dev}:${ino}`;
}

function isPartOf(path: string, input: string): boolean {
  if (!existsSync(input)) return false;
  const root = realpathSync(basename(input) === "manifest.json" ? dirname(input) : input);
  // A run's file may be a link that leads out of its folder, and a link elsewhere may lead into it.
  const names = [realpathSync(path), join(realpathSync(dirname(path)), basename(path))];
  return names.some((name) => (name + sep).startsWith(join(root, sep)));
}

async function configuredInputs(path: string | undefined): Promise<string[]> {
  const { defaultLocation } = await import("../api/runs.ts");
  const { resolveSettings } = await import("../nightly/settings.ts");
  const config = await loadConfig({ config: path });
  return [defaultLocation(config, "golden"), defaultLocation(config, "candidate"), resolveSettings(config, {}).store];
}
