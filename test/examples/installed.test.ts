import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { parseDocument } from "yaml";
import { packageFile, version } from "../../harness/package.ts";
import { toolsFolder } from "../../scripts/environment.mjs";
import { scratch } from "../support/folders.ts";
import { cpuTarget, makeTinyModels } from "../support/vllm.ts";

const models = scratch();
const readme = readFileSync(packageFile("README.md"), "utf8");
const newestNode = join(toolsFolder, "node", "bin");
// npm's own variables would point an inner npm back at this checkout.
const outside = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|config_local|lifecycle)/.test(name)),
);

/** Each way to install, and the Node that then runs the package. */
const installs = {
  "the file that the README's command packs in a fresh clone": {
    path: process.env.PATH,
    async spec() {
      const [cwd, prefix] = [await committedCopy(), scratch()];
      const env = { ...outside, npm_config_prefix: prefix, npm_config_prefer_offline: "true" };
      await execa(/`(npm install --global .*?)`/.exec(readme)[1], { shell: true, cwd, env, extendEnv: false });
      expect((await execa(join(prefix, "bin/goldens"), ["--version"])).stdout).toBe(version);
      return join(cwd, `goldens-${version}.tgz`);
    },
  },
  "a git URL, on the newest Node": {
    path: `${newestNode}:${process.env.PATH}`,
    spec: async () => `git+file://${await committedCopy()}`,
  },
};

async function committedCopy() {
  const copy = scratch();
  const { stdout } = await execa("git", ["ls-files", "--cached", "--others", "--exclude-standard"], {
    cwd: packageFile(""),
    lines: true,
  });
  for (const file of stdout.filter((name) => existsSync(packageFile(name))))
    cpSync(packageFile(file), join(copy, file));
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "copy"]])
    await execa("git", args, { cwd: copy });
  return copy;
}

beforeAll(() => makeTinyModels(models, "llama:14"));

describe.each(Object.entries(installs))("installed from %s", (_, { path, spec }) => {
  const cwd = scratch();
  const env = { ...outside, PATH: `${join(cwd, "node_modules/.bin")}:${path}` };
  const sh = (command) => execa(command, { shell: true, cwd, env, extendEnv: false, reject: false });

  beforeAll(async () => {
    writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
    const args = ["install", "--prefer-offline", "--no-audit", await spec(), "vitest@4.1", "@types/node@20"];
    await execa("npm", args, { cwd, env: outside, extendEnv: false });
  });

  test("shows the README's report, with no Python", async () => {
    const [, command, report] = /```text\n\$ (.*)\n([^`]*)```/.exec(readme);
    expect(await sh(command)).toMatchObject({ exitCode: 1, stdout: expect.stringContaining(report) });
  });

  test("runs the README's commands on real vLLM", async () => {
    const [init, ...commands] = /```sh\n(goldens init[^`]*)\n```/.exec(readme)[1].split("\n");
    expect((await sh(init)).exitCode).toBe(0);
    const config = parseDocument(readFileSync(join(cwd, "goldens.yaml"), "utf8"));
    for (const [key, value] of Object.entries({ model: join(models, "llama"), suite: "smoke", steps: 2 }))
      config.set(key, value);
    config.setIn(["targets", "trusted"], cpuTarget());
    config.setIn(["targets", "port"], cpuTarget({ plant: [{ kind: "gain", layer: 12, module: "mlp", by: 1.05 }] }));
    writeFileSync(join(cwd, "goldens.yaml"), String(config));
    for (const command of commands) {
      const { exitCode, stdout, stderr } = await sh(command);
      expect(exitCode, `${command}\n${stderr}`).toBe(/compare|check/.test(command) ? 1 : 0);
      if (exitCode) expect(stdout).toMatch(/^FAIL {2}layer 12 mlp/);
    }
  });

  test("gives the library and the matcher, with their types", async () => {
    const runs = "node_modules/goldens/examples/runs";
    const program = `
      import { compare, type Verdict } from "goldens";
      import "goldens/vitest";
      import { expect, test } from "vitest";
      test("the example", async () => {
        const verdict: Verdict = (await compare({ golden: "${runs}/golden", candidate: "${runs}/candidate" })).verdict;
        expect(verdict).toBe("fail");
        await expect("${runs}/candidate").toMatchGolden("${runs}/golden", { layers: [3] });
      });
      // @ts-expect-error
      export const wrong = () => compare({ layers: "3" });`;
    writeFileSync(join(cwd, "port.test.ts"), program);
    const tsc = `${packageFile("node_modules/.bin/tsc")} --noEmit --strict --skipLibCheck --module nodenext --types node port.test.ts`;
    expect(await sh(tsc)).toMatchObject({ exitCode: 0, stdout: "" });
    expect(await sh("vitest run")).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("1 passed") });
  });
});
