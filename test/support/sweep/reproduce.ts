import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { compare } from "../../../api/compare.ts";
import { openRun } from "../../../goldens/open.ts";
import { packageFile } from "../../../harness/package.ts";
import { shellLine } from "../../../harness/shell.ts";
import { cpuEnv, python } from "../../../scripts/environment.mjs";

/** The same kernels with no bug, and a cache that saturates nothing. A plant that is nothing but a fault is left out. */
function soundPlants({ settings: { plant = [] } = {} }) {
  const isFault = (own) => own === plant.at(-1) && own.kind !== "fp8-kernels";
  return plant.flatMap((own) => (own.bug ? [{ limit: 64, ...own, bug: "none" }] : isFault(own) ? [] : [own]));
}

/** Runs the export that a cause suggests, as it was printed. */
async function exportFor({ reproducer }, folder) {
  const goldens = shellLine([process.execPath, packageFile("dist/cli.js")]);
  await execa("sh", ["-c", reproducer.replace("goldens", goldens)], { cwd: folder });
  const path = join(folder, reproducer.split(" ").at(-1));
  const { blocks } = await openRun(path);
  return { reproducer, export: path, site: blocks[0].site, layers: blocks.map(({ layer }) => layer) };
}

/**
 * For each faulty port and its comparison: makes the suggested exports in `folder`, and judges what the port's own
 * block and a sound one make of them. The blocks run in transformers, all in one process.
 */
export async function reproduce(compared, folder, modelOf) {
  const [exports, models] = [[], []];
  for (const { port, result } of compared) {
    const own = resolve(folder, `${port.golden}.${port.name}`);
    mkdirSync(own, { recursive: true });
    const jobs = [];
    for (const cause of result.causes.filter(({ reproducer }) => reproducer?.startsWith("goldens export")))
      jobs.push(await exportFor(cause, own));
    exports.push(...jobs.map((job) => ({ port, ...job })));
    const {
      dtype = "bfloat16",
      attn_implementation,
      experts_implementation,
    } = (await openRun(result.candidate.location)).manifest.engine;
    const model = (side, model, plant) => ({
      ...{ model, plant, engine: { dtype, attn_implementation, experts_implementation } },
      jobs: jobs.map((job) => ({ ...job, out: `${job.export}.${side}.safetensors` })),
    });
    const edited = port.weights && `${result.candidate.location}.weights`;
    if (jobs.length > 0)
      models.push(
        model("faulty", edited ?? modelOf(port), port.settings?.plant ?? []),
        model("sound", modelOf(port), soundPlants(port)),
      );
  }
  writeFileSync(join(folder, "models.json"), JSON.stringify(models));
  await execa(python, [join(import.meta.dirname, "answer_exports.py"), join(folder, "models.json")], {
    env: { ...cpuEnv, PYTHONPATH: packageFile("test/support/plugin") },
  });

  const judge = (golden, side) => {
    const candidate = `${golden}.${side}.safetensors`;
    return existsSync(candidate)
      ? compare({ golden, candidate })
      : { verdict: "crash", findings: [], summary: readFileSync(`${candidate}.error`, "utf8") };
  };
  const judged = [];
  for (const own of exports)
    judged.push({ ...own, faulty: await judge(own.export, "faulty"), sound: await judge(own.export, "sound") });
  return judged;
}
