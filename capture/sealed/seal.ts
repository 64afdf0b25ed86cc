import { createReadStream, existsSync } from "node:fs";
import { appendFile, cp, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { openRun } from "../../goldens/open.ts";
import { sha256 } from "../../goldens/run-folder/checksum.ts";
import { placeOf, requireEmpty } from "../../goldens/run-folder/place.ts";
import { makeDraftFolder } from "../../goldens/run-folder/publish.ts";
import type { Config } from "../../harness/config/schema.ts";
import { GoldensError } from "../../harness/errors.ts";
import { packageFile, version } from "../../harness/package.ts";
import { isCredential, leavesOf, secrecyRules, splitSecrets, withoutSecrets } from "../../harness/secrets.ts";
import { defaultEnv } from "../engine/bootstrap.ts";
import { encodeFrame } from "../engine/frames.ts";
import type { EngineTarget } from "../engine/settings.ts";
import { engineTarget, prepareReplay } from "../prepare.ts";
import { engineStarts, productionParts } from "../production.ts";
import { Recording } from "../recording.ts";
import type { CaptureSettings } from "../request.ts";
import { sealedFiles } from "./layout.ts";
import { outlinePlan, sealedPlanSchema } from "./plan.ts";

export type SealSettings = Omit<CaptureSettings, "suite" | "steps" | "controls" | "window" | "reference">;

export interface Sealed {
  path: string;
  bytes: number;
  /** The model that the job loads, unless its command names another. */
  model: string;
  /** What starts it. */
  command: string[];
}

/** Writes all that a replay would send to its probe. `out` appears only once the job is whole. */
export async function sealJob(
  options: SealSettings & { config: Config; golden: string; out: string },
): Promise<Sealed> {
  const { config, out, layers, tokensOnly, signal, onProgress } = options;
  if (layers && tokensOnly) throw new GoldensError("--layer runs only blocks and --tokens-only runs none. Choose one.");
  await requireEmpty(out);
  const golden = await openRun(options.golden, config);
  const { target, needs } = leaveOutSecrets(engineTarget(options, golden), options.onNotice);
  const plan = await prepareReplay(options, golden);

  const draft = await makeDraftFolder(out);
  try {
    onProgress?.(`writing ${out}`);
    const recording = new Recording(draft, target, options.onNotice);
    const parts = productionParts(recording, plan, options);
    const [starts, operations] = [[] as object[], [] as string[]];
    for (const start of engineStarts(recording, plan, parts)) {
      const statuses: string[] = [];
      for await (const { status, request } of start.exchanges) {
        signal?.throwIfAborted();
        await appendFile(join(draft, sealedFiles.requests), encodeFrame({ backend: target.backend, ...request }));
        statuses.push(status);
        operations.push(request.op);
      }
      starts.push({ env: start.target.env, statuses });
    }
    const outline = await outlinePlan(plan, draft);
    // The schema drops all that it does not name, such as the launch prefix.
    const sealed = sealedPlanSchema.parse({ version, target, ...parts, operations, outline });
    await writeFile(join(draft, sealedFiles.plan), JSON.stringify(sealed));
    const bytes = await finishJob(draft, { needs, rules: secrecyRules(target.reveal), starts });
    await rename(draft, placeOf(out));
    return { path: out, bytes, model: target.model, command: [target.python, join(out, "run.py")] };
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Leaves the settings that may be stored, and names the others, which the machine must supply. */
function leaveOutSecrets(target: EngineTarget, onNotice: SealSettings["onNotice"]) {
  const { model, reveal } = target;
  const [env, engine] = [splitSecrets("env", target.env, reveal), splitSecrets("engine", target.engine, reveal)];
  const tell = (secret: object, remedy: string) => {
    const names = Object.keys(secret).join(", ");
    if (names) onNotice?.(`left out of the job as possibly secret: ${names}. ${remedy}, or seal with --reveal NAME.`);
  };
  tell(env.secret, "Set each on the other machine");
  tell(engine.secret, "Pass each to run.py with --engine");
  // A machine without a network has no use for `hf_token`, and the numbers are the same without it.
  const matters = (name: string) => !leavesOf({ [name]: engine.secret[name] }).every(isCredential);
  return {
    target: { ...target, ...withoutSecrets({ model }, reveal), env: env.open, engine: engine.open },
    needs: { env: Object.keys(env.secret), engine: Object.keys(engine.secret).filter(matters) },
  };
}

/** Adds the Python, and the checksums that it tests before it starts. Returns the job's size. */
async function finishJob(folder: string, contents: object): Promise<number> {
  for (const part of ["capture/probe", "capture/sealed"])
    for (const name of await readdir(packageFile(part)))
      if (name.endsWith(".py")) await cp(packageFile(`${part}/${name}`), join(folder, part, name));
  await rename(join(folder, "capture/sealed/run.py"), join(folder, "run.py"));
  // A package of the same name that is installed on the machine would win over a folder without this.
  await writeFile(join(folder, "capture/__init__.py"), "");
  const files: Record<string, { size: number; sha256: string }> = {};
  for (const name of Object.values(sealedFiles).filter((name) => existsSync(join(folder, name)))) {
    const path = join(folder, name);
    files[name] = { size: (await stat(path)).size, sha256: await sha256(createReadStream(path)) };
  }
  const job = {
    defaults: { ...defaultEnv, HF_HUB_OFFLINE: "1" },
    carried: [sealedFiles.plan, sealedFiles.dumpedInputs],
    files,
    ...contents,
  };
  await writeFile(join(folder, sealedFiles.job), JSON.stringify(job, null, 1));
  return Object.values(files).reduce((sum, { size }) => sum + size, 0);
}
