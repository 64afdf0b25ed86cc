import { lstatSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { compare, exportBlocks, GoldensError, pull, seal } from "../../api/index.ts";
import { packageFile } from "../../harness/package.ts";
import { makeRun, wholeManifest } from "../goldens/stores/runs.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { besideDisk, canMount } from "../support/mounts.ts";

const [golden, candidate] = ["golden", "candidate"].map((side) => packageFile(`examples/runs/${side}`));
const inBash = (script, ...words) =>
  execa("bash", ["-o", "pipefail", "-c", script, packageFile("dist/cli.js"), ...words], { reject: false });

describe.skipIf(!canMount)("on a small disk", () => {
  test.each([
    ["--json - >disk/out", "stdout", "out"],
    ["--junit kept.xml --html disk/out", "disk/out", ""],
  ])("compare %s fails, and leaves no report", async (flags, place, left) => {
    const { stdout, stderr } = await besideDisk("4k", `goldens compare --example ${flags}; echo $? *; ls disk`);
    expect(stdout.split(/\s+/)).toEqual(["2", "disk", left].filter(Boolean));
    expect(stderr).toMatch(new RegExp(`cannot write (to )?${place}: ENOSPC.* Free some space`));
  });

  test("a replay that finds it full still outdates the one before", async () => {
    const script = `cd disk; cp -r "$2" candidate; echo "{ golden: $1, candidate: candidate }" >goldens.yaml
      cat /dev/zero >fill; goldens capture --replay --python false; goldens compare`;
    expect((await besideDisk("16m", script, golden, candidate)).stdout).toContain("the candidate: it is outdated");
  });

  test.each(["capture --model any --python false --out disk", 'pull "$1" disk', 'seal "$1" --out disk'])(
    "%s refuses the mount point before any work",
    async (command) => {
      const { stdout, stderr } = await besideDisk("16m", `goldens ${command}; echo $? $(ls -A)`, golden);
      expect([stdout, stderr]).toEqual(["2 disk", expect.stringMatching(/is a mount point.* such as disk\/run/)]);
    },
  );
});

test.each(["--json -", "--verbose"])("a reader that leaves does not change the verdict of %s", async (flags) => {
  expect(await inBash(`node "$0" compare --example ${flags} | true`)).toMatchObject({ exitCode: 1, stderr: "" });
});

test("a capture whose stderr takes nothing still cleans up", async () => {
  const folder = scratch();
  const { exitCode } = await inBash('node "$0" capture --model any --python false --out "$1/run" 2>/dev/full', folder);
  expect([exitCode, readdirSync(folder)]).toEqual([2, ["run.log"]]);
});

test.each([".", ""])('the working folder, named "%s", is refused as a target', async (name) => {
  const { exitCode, stderr } = await goldens(["pull", golden, name], { cwd: scratch() });
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("is the working folder")]);
});

describe("a link as a target stays, and its folder is written", () => {
  function linked(exists) {
    const [link, real] = [join(scratch(), "link"), join(scratch(), "real")];
    if (exists) mkdirSync(real);
    symlinkSync(real, link);
    return { link, real };
  }

  test.each([true, false])("by pull, and by a replacement (the folder exists: %s)", async (exists) => {
    const [{ link, real }, older, newer] = [linked(exists), await makeRun(0), await makeRun(1)];
    await pull({ from: older, to: link });
    const { previous } = await pull({ from: newer, to: link, replace: true });
    expect(lstatSync(link).isSymbolicLink()).toBe(true);
    expect(await wholeManifest(real)).toBe(await wholeManifest(newer));
    expect(await wholeManifest(previous)).toBe(await wholeManifest(older));
  });

  test.each([
    ["seal", (out) => seal({ golden, out }), "run.py"],
    ["export", (out) => exportBlocks({ run: golden, layers: [0], out }), "goldens-export.json"],
  ])("by %s", async (_, write, file) => {
    const { link, real } = linked(true);
    await write(link);
    expect(readdirSync(real)).toContain(file);
  });
});

test("the library reports a failed system call as a GoldensError with its remedy", async () => {
  const file = join(scratch(), "file");
  writeFileSync(file, "");
  const error = await pull({ from: golden, to: file }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(GoldensError);
  expect(error).toMatchObject({ code: "ENOTDIR", message: expect.stringContaining("where a folder is needed") });
  await expect(compare({ golden: join(file, "run"), candidate })).rejects.toBeInstanceOf(GoldensError);
});
