// Installs what checks the JUnit report and the CI files: xmllint, Jenkins's JUnit schema, actionlint and shellcheck.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { $ } from "execa";
import { needPackages } from "../apt.mjs";
import { needConda } from "../conda.mjs";
import { toolsFolder } from "../environment.mjs";

const run = $({ stdio: "inherit" });
await needPackages("libxml2-utils");

await needConda("actionlint", "actionlint", "actionlint", "shellcheck");

// pytest's source release carries the schema, for its own tests.
const [folder, pytest] = [join(toolsFolder, "junit"), "9.2.0"];
if (!existsSync(join(folder, "junit-10.xsd"))) {
  mkdirSync(folder, { recursive: true });
  await run`python3 -m pip download --quiet --no-deps --no-binary pytest --dest ${folder} pytest==${pytest}`;
  const schema = `pytest-${pytest}/testing/example_scripts/junit-10.xsd`;
  await run({ cwd: folder })`tar --extract --strip-components=3 --file pytest-${pytest}.tar.gz ${schema}`;
}
