import * as z from "zod";
import { blockOf, listModules } from "../goldens/run/modules.ts";
import { type ModelModule, moduleSchema } from "../goldens/run-folder/modules.ts";
import type { ResolvedTarget } from "../harness/config/resolve-target.ts";
import { GoldensError } from "../harness/errors.ts";
import { count } from "../harness/format.ts";
import { type Provenance, toProvenance } from "../harness/provenance.ts";
import { describeModel } from "./engine/describe.ts";
import { query } from "./engine/exchange.ts";
import type { Taps } from "./engine/load.ts";
import { type Perform, type ProbeOptions, reasonOf, withProbe } from "./engine/probe.ts";
import { numberSetting, remoteWorkers } from "./engine/settings.ts";

export interface Check {
  name: string;
  ok: boolean;
  detail: string;
}

const engineSchema = z.object({
  machine: z.looseObject({}).transform(toProvenance),
  usesGpu: z.boolean(),
  gpus: z.int(),
  /** The names that the engine takes, where it refuses others. */
  arguments: z.array(z.string()).nullable(),
});

type EngineDescription = z.output<typeof engineSchema>;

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
      const engine = await perform(query("importing the engine", { op: "survey" }, engineSchema));
      checks.push(
        { name: target.backend, ok: true, detail: versions(engine.machine) },
        devices(target, engine),
        settings(target, engine),
      );
      await checkModel(target, taps, perform, checks);
      return `${target.python}, Python ${engine.machine.python}`;
    }),
  );
  return [started, ...checks];
}

/** A failed check ends the probe, and so the checks behind it. */
async function checkModel({ model, engine }: ResolvedTarget, taps: Taps, perform: Perform, checks: Check[]) {
  let layers = 0;
  checks.push(
    await check("model", async () => {
      if (model === undefined) throw new GoldensError("none is named. Pass --model, or set `model` in goldens.yaml.");
      const { config } = await perform(describeModel(model, engine));
      layers = config.layers;
      return `${model}: ${count(layers, "layer")}, hidden size ${config.hidden}`;
    }),
  );
  if (layers === 0) return;
  // Transformers builds the modules for both engines, from the config alone, since vLLM would need its workers.
  const outline = { op: "outline", backend: "transformers", model, arguments: engine, names: taps || {} };
  const modules = await perform(query("building the model without weights", outline, z.array(moduleSchema).nullable()));
  const request = { op: "check_weights", model, arguments: engine, layers };
  const weights = await check("weights", async () => {
    const files = await perform(query("looking at the checkpoint's files", request, z.int()));
    return files > 0 ? `all are there, in ${count(files, "file")}` : "not checked: they are no folder of safetensors";
  });
  checks.push(...blocks(modules), weights);
}

const listedAs = {
  attn: "attn",
  mlp: "mlp",
  moe: "moe",
  router: "routers",
  between: "other weights",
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
