import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { capture } from "../../api/index.ts";
import { packageFile } from "../../harness/package.ts";
import { toolsFolder } from "../../scripts/environment.mjs";
import { oneExpert, port, small } from "../report/compare/comparisons.ts";
import { scratch } from "../support/folders.ts";
import { writeRun } from "../support/runs.ts";
import { cpuTarget, makeTinyModels } from "../support/vllm.ts";

const read = (path) => readFileSync(packageFile(path), "utf8");
const action = parse(read("action.yml"));
const tools = join(toolsFolder, "actionlint", "bin");
const golden = await writeRun(scratch(), small);
const [healthy, faulty, short] = await Promise.all([port(), port({ edit: oneExpert }), port({ layers: 3 })]);
const replaced = await port();

test("the Action, its steps and the example pass actionlint and shellcheck", async () => {
  const cwd = scratch();
  mkdirSync(join(cwd, ".git"));
  mkdirSync(join(cwd, ".github", "workflows"), { recursive: true });
  cpSync(packageFile("action.yml"), join(cwd, "action.yml"));
  const save = (name, text) => writeFileSync(join(cwd, ".github", "workflows", name), text);
  save("example.yml", read("examples/ci/github.yml").replace("OWNER/goldens@main", "./"));
  // actionlint checks an action's metadata, but steps only in a workflow.
  const inputs = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, { type: "string" }]));
  const steps = { "runs-on": "ubuntu-latest", steps: action.runs.steps };
  save("steps.yml", stringify({ on: { workflow_call: { inputs } }, jobs: { steps } }));
  await execa(join(tools, "actionlint"), ["-shellcheck", join(tools, "shellcheck")], { cwd });
  await execa(join(tools, "shellcheck"), [packageFile("scripts/action.sh")]);
});

describe("the Action's gate", () => {
  async function runGate(given, cwd = scratch()) {
    const step = action.runs.steps.find(({ id }) => id === "gate");
    const value = (expression) => {
      const [, name] = /inputs\.([\w-]+)/.exec(expression);
      return given[name] ?? action.inputs[name].default;
    };
    const files = { GITHUB_OUTPUT: join(scratch(), "output"), GITHUB_STEP_SUMMARY: join(scratch(), "summary") };
    const inputs = Object.fromEntries(Object.entries(step.env).map(([name, expression]) => [name, value(expression)]));
    const env = { ...inputs, ...files, GITHUB_ACTION_PATH: packageFile(".") };
    const { exitCode, stdout } = await execa("bash", ["-e", "-c", step.run], { cwd, env, reject: false });
    const [output, summary] = Object.values(files).map((path) => readFileSync(path, "utf8"));
    return {
      exitCode,
      stdout,
      verdict: /verdict=(.*)/.exec(output)[1],
      summary,
      left: readdirSync(cwd, { recursive: true }),
    };
  }

  test.each([
    ["pass", 0, { candidate: healthy }],
    ["fail", 1, { candidate: faulty }],
    ["pass", 0, { candidate: faulty, layers: "0, 1" }],
    ["pass", 0, { candidate: short, "tokens-only": "true" }],
    ["inconclusive", 3, { candidate: short }],
  ])("gives %s and exit code %i", async (verdict, exitCode, inputs) => {
    const result = await runGate({ golden, ...inputs });
    expect(result).toMatchObject({ verdict, exitCode, summary: expect.stringContaining(verdict.toUpperCase()) });
    expect(result.left).toHaveLength(5);
  });

  test.each([
    ["a name that looks like code", { golden, candidate: "$(touch ran) --help" }, "$(touch ran) --help"],
    ["a candidate with no golden", { candidate: healthy }, "needs the input golden"],
    ["a replay that fails", { golden, candidate: replaced, replay: "true", target: "absent" }, "absent"],
  ])("gives error for %s, and no earlier report", async (_, inputs, message) => {
    const cwd = scratch();
    await runGate({ golden, candidate: healthy }, cwd);
    expect(await runGate(inputs, cwd)).toMatchObject({
      verdict: "error",
      exitCode: 2,
      stdout: expect.stringContaining(message),
      left: ["goldens-reports", "goldens-reports/summary.md"],
    });
  });
});

const models = scratch();
const engine = (settings) => cpuTarget({ model: join(models, "llama"), backend: "transformers", ...settings });
beforeAll(async () => {
  await makeTinyModels(models, "llama:3");
  await capture({ ...engine(), suite: "smoke", steps: 2, out: join(models, "golden") });
});

// There is no agent here: the line that installs is left out, and `cat` takes the annotation.
test.each([
  ["buildkite", ({ steps }) => steps[0].command.replaceAll("$$", "$").replace(/buildkite-agent.* </, "cat <")],
  ["gitlab", ({ goldens }) => goldens.script.join("\n")],
])("the %s example fails its job on a fault, and leaves its reports", async (name, scriptOf) => {
  const cwd = scratch();
  mkdirSync(join(cwd, "node_modules", ".bin"), { recursive: true });
  symlinkSync(packageFile("dist/cli.js"), join(cwd, "node_modules", ".bin", "goldens"));
  const plant = [{ kind: "gain", layer: 2, module: "mlp", by: 1.2 }];
  writeFileSync(join(cwd, "goldens.yaml"), stringify({ golden: join(models, "golden"), ...engine({ plant }) }));
  const script = scriptOf(parse(read(`examples/ci/${name}.yml`))).replace(/^npm ci$/m, "");
  const { exitCode, stdout } = await execa("bash", ["-e", "-c", script], {
    cwd,
    reject: false,
    env: { npm_config_offline: "true" },
  });
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining("layer 2 mlp is the first block")]);
  expect(readdirSync(join(cwd, "goldens-reports"))).toEqual(["junit.xml", "report.html", "result.json", "summary.md"]);
});
