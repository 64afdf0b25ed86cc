import { createReadStream, existsSync } from "node:fs";
import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { sha256 } from "../../goldens/run-folder/checksum.ts";
import { packageFile, version } from "../../harness/package.ts";
import { type Survey, surveyFiles } from "../launch/survey.ts";

export const workerFile = "profile/allreduce/worker.py";

/** Lines that `sha256sum -c` accepts in `folder`. */
async function checksums(folder: string, paths: string[]): Promise<string> {
  const line = async (path: string) => `${await sha256(createReadStream(join(folder, path)))}  ${path}\n`;
  return (await Promise.all(paths.map(line))).join("");
}

async function ownCommit(): Promise<string> {
  if (!existsSync(packageFile(".git"))) return version;
  const describe = ["describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"];
  return (await execa("git", describe, { cwd: packageFile(""), reject: false })).stdout || version;
}

export async function writeProvenance(out: string, { machine, model, packages, gpus }: Survey): Promise<void> {
  const launcher = (await readdir(packageFile("dist")))
    .filter((name) => /\.m?js$/.test(name))
    .map((name) => `dist/${name}`);
  const files = {
    "goldens.commit": `${await ownCommit()}\n`,
    "vllm-source.commit": `${machine.vllm?.commit ?? machine.vllm?.version}\n`,
    "source.sha256": await checksums(packageFile(""), [workerFile, ...surveyFiles, ...launcher]),
    "pip-freeze.txt": packages.map((line) => `${line}\n`).join(""),
    "gpus.csv": gpus,
    ...(model && { "model-config.sha256": `${model.sha256}  ${model.path}\n` }),
  };
  for (const [name, content] of Object.entries(files)) await writeFile(join(out, "provenance", name), content);
}

/** Lists the result and every provenance file, by paths that hold wherever the folder is moved. */
export async function sealFolder(out: string, resultFile: string): Promise<void> {
  const provenance = (await readdir(join(out, "provenance"))).sort().map((name) => `provenance/${name}`);
  await writeFile(join(out, "artifacts.sha256"), await checksums(out, [resultFile, ...provenance]));
}
