import * as z from "zod";
import { blockOf, listModules } from "../goldens/run/modules.ts";
import { type ModelModule, moduleSchema } from "../goldens/run-folder/modules.ts";
import type { ResolvedTarget } from "../harness/config/resolve-target.ts";
import { GoldensError } from "../harness/errors.ts";
import { count } from "../harness/format.ts";
import type { Provenance } from "../harness/provenance.ts";
import { describeEngine, describeModel, type EngineDescription } from "./engine/describe.ts";
import { type Exchange, query } from "./engine/exchange.ts";
import type { Taps } from "./engine/load.ts";
import { type ProbeOptions, reasonOf, withProbe } from "./engine/probe.ts";
import { numberSetting, remoteWorkers } from "./engine/settings.ts";

export interface Check {
  name: string;
  ok: boolean;
  detail: string;
}

/** Turns a refusal into a failed check. */
export async function check(name: string, run: () => Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, detail: await run() };
  } catch (error) {
    if (!(error instanceof GoldensError)) throw error;
    return { name, ok: false, detail: reasonOf(error) };
  }
}

/** Checks all that can be checked of a target without loading weights. */
export async function checkTarget(target: ResolvedTarget, taps: Taps, options: ProbeOptions): Promise<Check[]> {
  const checks: Check[] = [];
  const started = await check("interpreter", () =>
    withProbe(target, options, async (perform) => {
      const engine = await perform(describeEngine());
      checks.push(
        { name: target.backend, ok: true, detail: versions(engine.machine) },
        devices(target, engine),
        settings(target, engine),
      );
      const { model } = target;
      checks.push(
        await check("model", async () => {
          if (model === undefined)
            throw new GoldensError("none is named. Pass --model, or set `model` in goldens.yaml.");
          const { config } = await perform(describeModel(model, target.engine));
          return `${model}: ${count(config.layers, "layer")}, hidden size ${config.hidden}`;
        }),
      );
      if (model !== undefined && checks.at(-1)!.ok)
        checks.push(...blocks(await perform(outlineModel(model, target.engine, taps))));
      return `${target.python}, Python ${engine.machine.python}`;
    }),
  );
  return [started, ...checks];
}

/** A model's modules, from its config alone. Transformers builds them for both engines, since vLLM would need its workers. */
function outlineModel(model: string, engine: object, names: Taps): Exchange<ModelModule[] | null> {
  const request = { op: "outline", backend: "transformers", model, arguments: engine, names: names || {} };
  return query("building the model without weights", request, z.array(moduleSchema).nullable());
}

const listedAs = {
  attn: "attn",
  mlp: "mlp",
  moe: "moe",
  router: "routers",
  between: "between",
  outside: "not run",
} as const;

function blocks(modules: ModelModule[] | null): Check[] {
  const name = "blocks";
  if (!modules)
    return [{ name, ok: true, detail: "transformers cannot build this model, so only a capture lists them" }];
  const list = (kind: string) => listModules(modules.filter((module) => module.kind === kind)).join("; ");
  const [found, loose] = [modules.filter(blockOf).length, list("loose")];
  const lacking =
    loose || found === 0 ? `. ${loose || "Every module"} lies in none: name one under \`blocks\` in goldens.yaml` : "";
  return [
    { name, ok: !lacking, detail: `${count(found, "block")}, by transformers' names${lacking}` },
    ...Object.entries(listedAs).flatMap(([kind, label]) =>
      list(kind) ? { name: label, ok: true, detail: list(kind) } : [],
    ),
  ];
}

function versions(machine: Provenance): string {
  return `${machine["vllm.version"] ?? machine["packages.transformers"]}, with torch ${machine["packages.torch"]}`;
}

function devices({ engine }: ResolvedTarget, { gpus, machine, usesGpu }: EngineDescription): Check {
  const name = "devices";
  if (!usesGpu) return { name, ok: true, detail: `the CPU (${machine["cpu.kernels"]})` };
  const sizes = ["tensor", "pipeline", "data"].map((kind) => numberSetting(engine, `${kind}_parallel_size`) ?? 1);
  const needed = sizes.reduce((product, size) => product * size) / (numberSetting(engine, "nnodes") ?? 1);
  if (gpus < needed && remoteWorkers(engine) !== "Ray")
    return { name, ok: false, detail: `the settings need ${count(needed, "GPU")}, and torch sees ${gpus}` };
  return { name, ok: true, detail: `${count(gpus, "GPU")}: ${[...new Set(machine.gpus?.split("; "))].join("; ")}` };
}

function settings({ engine }: ResolvedTarget, { arguments: known }: EngineDescription): Check {
  const unknown = Object.keys(engine).filter((name) => known && !known.includes(name));
  const detail =
    unknown.length > 0
      ? `this vLLM has no argument ${unknown.join(", ")}`
      : count(Object.keys(engine).length, "engine argument");
  return { name: "settings", ok: unknown.length === 0, detail };
}
