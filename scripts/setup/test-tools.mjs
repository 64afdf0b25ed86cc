// Installs the programs that only the tests start.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { $ } from "execa";
import { needPackages } from "../apt.mjs";
import { toolsFolder } from "../environment.mjs";

const run = $({ stdio: "inherit" });

// A browser for the HTML reports, xmllint for JUnit, and one Slurm node for `bench serve`.
await needPackages("chromium", "libxml2-utils", "slurmctld", "slurmd", "slurm-client");

// The newest Node runs the installed package, and SeaweedFS is an S3 server.
for (const [folder, program, ...packages] of [
  ["actionlint", "actionlint", "actionlint", "shellcheck"],
  ["node", "node", "nodejs"],
  ["seaweedfs", "weed", "seaweedfs"],
]) {
  const prefix = join(toolsFolder, folder);
  if (!existsSync(join(prefix, "bin", program)))
    await run`micromamba create --yes --quiet --prefix ${prefix} --channel conda-forge ${packages}`;
}

// pytest's source release carries Jenkins's JUnit schema, for its own tests.
const [folder, pytest] = [join(toolsFolder, "junit"), "9.2.0"];
if (!existsSync(join(folder, "junit-10.xsd"))) {
  mkdirSync(folder, { recursive: true });
  await run`python3 -m pip download --quiet --no-deps --no-binary pytest --dest ${folder} pytest==${pytest}`;
  const schema = `pytest-${pytest}/testing/example_scripts/junit-10.xsd`;
  await run({ cwd: folder })`tar --extract --strip-components=3 --file pytest-${pytest}.tar.gz ${schema}`;
}
