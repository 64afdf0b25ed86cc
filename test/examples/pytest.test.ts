import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { capture } from "../../api/index.ts";
import { packageFile } from "../../harness/package.ts";
import { shellLine } from "../../harness/shell.ts";
import { python } from "../../scripts/environment.mjs";
import { hasShared, scratch } from "../support/folders.ts";
import { mlaModel, mlaTarget, sparseTarget } from "../support/vllm.ts";

describe.skipIf(!hasShared)("the Python package, in a new virtual environment", () => {
  const [cwd, venv] = [scratch(), scratch()];
  const env = {
    GOLDEN: join(cwd, "golden"),
    SPARSE_GOLDEN: join(cwd, "sparse"),
    MODEL: mlaModel,
    PATH: `${join(venv, "bin")}:${process.env.PATH}`,
    OMP_NUM_THREADS: "1",
  };
  const sh = (script) => execa("sh", ["-ec", script], { cwd, env, reject: false, all: true });
  const readme = readFileSync(packageFile("examples/pytest/README.md"), "utf8");
  const [sound, broken] = [...readme.matchAll(/```sh\n(.*?)```/gs)].map(([, script]) => script);

  beforeAll(async () => {
    await capture({ ...mlaTarget(), suite: "smoke", steps: 4, out: env.GOLDEN });
    await capture({ ...sparseTarget(), suite: "smoke", steps: 2, out: env.SPARSE_GOLDEN });
    for (const name of ["pyproject.toml", "package.json", "LICENSE", "python", "examples"])
      cpSync(packageFile(name), join(cwd, name), { recursive: true });
    await execa(python, ["-m", "venv", venv]);
    // It sees the torch that is installed already.
    const packagesOf = async (own) =>
      (await execa(own, ["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"])).stdout;
    writeFileSync(join(await packagesOf(join(venv, "bin/python")), "torch.pth"), await packagesOf(python));
    const command = `#!/bin/sh\nexec ${shellLine([process.execPath, packageFile("dist/cli.js")])} "$@"`;
    writeFileSync(join(venv, "bin/goldens"), command, { mode: 0o755 });
  });

  test("installs as a wheel, and its examples pass with sound kernels", async () => {
    const { exitCode, all } = await sh(sound);
    expect(exitCode, all).toBe(0);
    expect(all).toMatch(/Successfully built goldens.* 3 passed/s);
  });

  test("fails broken kernels with the report", async () => {
    const { exitCode, stdout } = await sh(broken);
    expect([exitCode, stdout]).toEqual([1, expect.stringContaining("3 failed")]);
    expect(stdout).toMatch(/FAIL {2}layer 0 attn.*\n.*the fault is in the kernel/);
    expect(stdout).toMatch(/FAIL {2}layer 12 moe.*\n.*expert 4\b/);
    expect(stdout).toMatch(/FAIL {2}layer 12 moe.*\n.*expert 5\b/);
  });

  test("reads sparse and many-block exports, and takes no mishap for a pass", async () => {
    cpSync(join(import.meta.dirname, "python_api.py"), join(cwd, "test_api.py"));
    const { exitCode, all } = await sh("pytest test_api.py");
    expect(exitCode, all).toBe(0);
  });
});
