// Lays the newest vLLM's Python code over the CPU build's kernels, for the tests across releases.
import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { $ } from "execa";
import { newestVllmEnv, newestVllmVersion, python } from "../environment.mjs";
import "./vllm.mjs";

const folder = newestVllmEnv.PYTHONPATH;
if (!existsSync(folder)) {
  const draft = `${folder}.draft`;
  const libraries = (within) => readdirSync(within).filter((name) => name.endsWith(".so"));
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft);
  await $({
    stdio: "inherit",
  })`${python} -m pip install --quiet --no-deps --target ${draft} vllm==${newestVllmVersion}`;
  const { stdout: packages } = await $`${python} -c ${"import sysconfig; print(sysconfig.get_path('purelib'))"}`;
  for (const name of libraries(join(draft, "vllm"))) rmSync(join(draft, "vllm", name));
  for (const name of libraries(join(packages, "vllm")))
    copyFileSync(join(packages, "vllm", name), join(draft, "vllm", name));
  renameSync(draft, folder);
}
