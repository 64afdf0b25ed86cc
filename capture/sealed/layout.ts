import { existsSync } from "node:fs";
import { join } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { shellWord } from "../../harness/shell.ts";

/** The names in a job, and in its output. `run.py` and `output.py` use the same. */
export const sealedFiles = {
  job: "job.json",
  requests: "requests.bin",
  plan: "plan.json",
  dumpedInputs: "inputs.safetensors",
  defaultOutput: "output",
  index: "sealed-output.json",
  replies: "replies.bin",
  log: "engine.log",
};

/** The sealed job's output that a path stands for, if any: the folder itself, or the one in a job. */
export function findSealedOutput(path: string): string | undefined {
  const has = (...names: string[]) => existsSync(join(path, ...names));
  if (has(sealedFiles.index) || (has(sealedFiles.replies) && has(sealedFiles.plan))) return path;
  if (!has(sealedFiles.job) || !has(sealedFiles.requests)) return undefined;
  if (has(sealedFiles.defaultOutput)) return join(path, sealedFiles.defaultOutput);
  throw new GoldensError(
    `${path} is a sealed job with no output in it. Run \`python3 ${shellWord(join(path, "run.py"))}\` beside the engine, and name the folder that it writes.`,
  );
}
