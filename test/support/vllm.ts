import { readdirSync, readFileSync } from "node:fs";
import { execa } from "execa";
import { packageFile } from "../../harness/package.ts";
import { cpuEngine, cpuEnv, mlaEngine, python } from "../../scripts/environment.mjs";

export { newestVllmEnv, runnerV2Env } from "../../scripts/environment.mjs";

/** Trained models beside the checkout: dense MLA with MoE for vLLM, and sparse MLA for transformers. */
export const mlaModel = packageFile("../shared/zoo/model-dense");
export const sparseModel = packageFile("../shared/zoo/model");

/** Settings for `capture` on this CPU. `plant` lists faults for the plugin in ./plugin. */
export function cpuTarget({ engine = {}, env = {}, ...rest } = {}) {
  return planted({
    python,
    engine: { ...cpuEngine, ...engine },
    env: { ...cpuEnv, TORCH_COMPILE_DISABLE: "1", ...env },
    ...rest,
  });
}

export function planted({ plant, env, ...rest }) {
  const paths = [packageFile("test/support/plugin"), env.PYTHONPATH].filter(Boolean).join(":");
  const planting = plant && { PLANT: JSON.stringify(plant), PLANT_IN: rest.backend ?? "vllm", PYTHONPATH: paths };
  return { ...rest, env: { ...env, ...planting } };
}

export const mlaTarget = ({ engine = {}, ...rest } = {}) =>
  cpuTarget({ model: mlaModel, engine: { ...mlaEngine, ...engine }, ...rest });

export const sparseTarget = (settings = {}) => cpuTarget({ model: sparseModel, backend: "transformers", ...settings });

/** The same settings as command-line flags. */
export function flagsOf({ engine, env, ...rest }) {
  return [
    ...Object.entries(rest).flatMap(([name, value]) => [`--${name}`, String(value)]),
    ...Object.entries(engine).flatMap(([name, value]) => ["--engine", `${name}=${JSON.stringify(value)}`]),
    ...Object.entries(env).flatMap(([name, value]) => ["--env", `${name}=${value}`]),
  ];
}

/** Makes small random models, given as `llama:14` for a family and its layers. They lie in `folder` by family. */
export const makeTinyModels = (folder, ...models) =>
  execa(python, [packageFile("test/support/tiny_models.py"), folder, ...models]);

/** The processes whose environment holds this text. */
export function processesWith(marker) {
  const environment = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "latin1");
    } catch {
      return "";
    }
  };
  return readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && environment(pid).includes(marker));
}
