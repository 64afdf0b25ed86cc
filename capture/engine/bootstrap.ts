import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { packageFile } from "../../harness/package.ts";

/**
 * `exec(input())`, written so that it survives one round of shell parsing, as under `ssh`, and also none, as under
 * `docker exec`. Either way Python sees a string, the statement, and a comment.
 */
export const bootArguments = ["-c", String.raw`'r"\'';exec(input())#";exec(input())#'`];

/** What the machine's own environment and the user's settings may override. */
export const defaultEnv = {
  // With the engine in the probe's process, batches are the same from run to run.
  VLLM_ENABLE_V1_MULTIPROCESSING: "0",
  // Forked workers would keep the protocol's descriptors open.
  VLLM_WORKER_MULTIPROC_METHOD: "spawn",
  VLLM_NO_USAGE_STATS: "1",
  PYTHONUNBUFFERED: "1",
};

async function probeSources(): Promise<Record<string, string>> {
  const folder = packageFile("capture/probe");
  const names = (await readdir(folder)).filter((name) => name.endsWith(".py"));
  return Object.fromEntries(
    await Promise.all(names.map(async (name) => [name, await readFile(join(folder, name), "utf8")])),
  );
}

/** The line that `input()` reads. The environment travels in it, so no secret shows in a process list. */
export async function bootLine(env: Record<string, string>): Promise<string> {
  const payload = Buffer.from(JSON.stringify([await probeSources(), defaultEnv, env])).toString("base64");
  return `import base64, json; given = json.loads(base64.b64decode("${payload}")); exec(given[0]["supervisor.py"]); supervise(*given)\n`;
}
