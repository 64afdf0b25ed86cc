import { cpSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { packageFile } from "../../harness/package.ts";
import { python } from "../../scripts/environment.mjs";
import { scratch } from "../support/folders.ts";

test("the walk's commands do what it says", async () => {
  const cwd = scratch();
  cpSync(packageFile("examples/walk"), cwd, { recursive: true });
  cpSync(packageFile("examples/kernel/moe_block.py"), join(cwd, "moe_block.py"));
  const walk = readFileSync(packageFile("docs/walk.md"), "utf8");
  const env = { PATH: `${dirname(python)}:${process.env.PATH}`, OMP_NUM_THREADS: "1", CLI: packageFile("dist/cli.js") };
  const failures: string[] = [];
  for (const command of [...walk.matchAll(/```sh\n([^`]*)\n```/g)].flatMap(([, script]) => script.split("\n"))) {
    const ran = await execa(command.replace(/^goldens/, 'node "$CLI"'), { shell: true, cwd, env, reject: false });
    expect(ran.exitCode, `${command}\n${ran.stdout}\n${ran.stderr}`).toBe(command.endsWith("# exits 1") ? 1 : 0);
    if (ran.exitCode === 1) failures.push(ran.stdout);
  }
  // Which rows meet which expert is up to the machine's rounding.
  const shown = /```text\n([^`]*)\n```/.exec(walk)[1].replace(/ \(\d+ rows\)/, "");
  for (const line of shown.split("\n").filter((own) => !own.includes("…"))) expect(failures[0]).toContain(line);
  expect(failures[1]).toContain("rows routed to expert 3");
  expect(existsSync(join(cwd, "junit.xml"))).toBe(true);
});
