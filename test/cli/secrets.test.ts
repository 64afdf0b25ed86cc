import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";

async function refusal(args, config = "") {
  const cwd = scratch();
  writeFileSync(join(cwd, "goldens.yaml"), config);
  const { exitCode, stdout, stderr } = await goldens(args, { cwd });
  expect([exitCode, (stdout + stderr).includes("dummy")], stderr).toEqual([2, false]);
  return stderr;
}

test.each([
  [["capture", "--env", "HF_TOKEN:dummy"], /--env.*KEY=VALUE/],
  [["capture", "--env", "ANY:dummy=="], /--env.*KEY=VALUE/],
  [["seal", "--env", "dummy=="], /--env.*KEY=VALUE/],
  [["seal", "--env", `hf_dummy${"a".repeat(30)}=`], /--env.*KEY=VALUE/],
  [["seal", "--env", "Zq48dummy_ab-cdef="], /--env.*KEY=VALUE/],
  [["seal", "--env=dummy"], /--env.*KEY=VALUE/],
  [["bench", "serve", "--engine", "loader={pw: 'dummy'}"], /loader is not valid JSON/],
  [["capture", "--modle=dummy"], /unknown option '--modle'/],
  [["capture", "-pdummy"], /unknown option '-p'/],
  [["ANY=dummy", "capture"], /unknown command 'ANY'/],
  [["capture", "--server", "http://127.0.0.1:9/?any=dummy"], /credentials or a query/],
  [["capture", "--model", "https://me:dummy@127.0.0.1/m?any=dummy", "--python", "false"], /starting the probe/],
  [["verify", "ftp://me:dummy@127.0.0.1/run?any=dummy"], /ftp/],
])("%j is refused without its secret", async (args, message) => expect(await refusal(args)).toMatch(message));

test.each(["ANY: *dummy", "ANY: |dummy", "ANY: {{dummy}}", "{ ANY dummy }", "ANY=dummy: [1]", 'ANY: "a" dummy'])(
  "an error about `env: %s` does not quote the value",
  async (line) => expect(await refusal(["capture"], `env:\n  ${line}\n`)).toContain("goldens.yaml"),
);

test.each(["ANY: !dummy", "ANY: &dummy", "ANY: !!dummy", "ANY: !dummy word", "ANY: !dummy!x", "{ ANY: a,dummy }"])(
  "`env: %s` would lose a part of the value, and asks for quotes",
  async (line) => expect(await refusal(["capture"], `env:\n  ${line}\n`)).toMatch(/goldens.yaml, line 2: .*quote/i),
);
