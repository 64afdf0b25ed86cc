// Installs SeaweedFS, the S3 server that the tests of stores and nightly runs start.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { $ } from "execa";
import { toolsFolder } from "../environment.mjs";

const prefix = join(toolsFolder, "seaweedfs");
if (!existsSync(join(prefix, "bin", "weed")))
  await $({ stdio: "inherit" })`micromamba create --yes --quiet --prefix ${prefix} --channel conda-forge seaweedfs`;
