import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { resolveTarget } from "../../harness/config/resolve-target.ts";
import { orderJob } from "../../profile/serve/serve.ts";
import { scratch } from "./folders.ts";
import { freePorts } from "./ports.ts";

export const standIn = join(import.meta.dirname, "stand-in.mjs");
export const traffic = { type: "vllm-bench", isl: 128, osl: 32, concurrencies: [2] };
export const twoPhases = { prefill_nodes: 1, prefill_workers: 1, decode_nodes: 1, decode_workers: 1 };

/** Checks a job as `bench serve` does. */
export function order(serve: object, target = {}) {
  const config = { folder: "/project", model: "org/model", bench: { serve } };
  return orderJob(config, resolveTarget(config, target), "/out");
}

/** A folder whose goldens.yaml runs the stand-in, and the means to see what that did. */
export async function project({ serve = {}, allreduce = undefined, env = {}, ...rest } = {}) {
  const folder = scratch();
  const [config, journal, out] = ["goldens.yaml", "journal", "out"].map((name) => join(folder, name));
  const port = await freePorts(90);
  const bench = { serve: serve ? { port, benchmark: traffic, ...serve } : undefined, allreduce };
  writeFileSync(
    config,
    JSON.stringify({ model: "org/model", python: standIn, env: { JOURNAL: journal, ...env }, bench, ...rest }),
  );
  const entries = () =>
    existsSync(journal)
      ? readFileSync(journal, "utf8")
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line))
      : [];
  return {
    options: { config, out },
    folder,
    port,
    entries,
    events: () => entries().map(({ event }) => event),
    survivors: () => entries().filter(({ pid }) => isAlive(pid)),
    written: () =>
      readdirSync(out, { recursive: true })
        .map((name) => join(out, name))
        .flatMap((path) => (statSync(path).isFile() ? readFileSync(path, "utf8") : []))
        .join("\n"),
  };
}

function isAlive(pid: number) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
