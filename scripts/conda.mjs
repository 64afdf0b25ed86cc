import { existsSync } from "node:fs";
import { join } from "node:path";
import { $ } from "execa";
import { toolsFolder } from "./environment.mjs";

/** Installs conda-forge packages in a folder of that name, unless it has `program` already. */
export async function needConda(folder, program, ...packages) {
  const prefix = join(toolsFolder, folder);
  if (existsSync(join(prefix, "bin", program))) return;
  await $({ stdio: "inherit" })`micromamba create --yes --quiet --prefix ${prefix} --channel conda-forge ${packages}`;
}
