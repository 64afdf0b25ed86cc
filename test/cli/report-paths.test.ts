import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { small } from "../report/compare/comparisons.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { writeRun } from "../support/runs.ts";
import { decodeSteps, saveTrace } from "../support/traces.ts";

const cwd = scratch();
const run = await writeRun(scratch(), small);
for (const copy of ["G", ".goldens/golden"]) cpSync(run, join(cwd, copy), { recursive: true });
saveTrace(decodeSteps(2, { gemm: 100 }), { folder: cwd });
symlinkSync("a.trace.json", join(cwd, "link"));
const command = (line) => goldens(line.split(" "), { cwd });

test.each([
  "trace a.trace.json --json ./a.trace.json",
  "trace a.trace.json --html link",
  "trace . --json a.trace.json",
  "compare G G --json G/manifest.json",
  "compare G/manifest.json G/manifest.json --html G/tokens.safetensors",
  "compare G G --json a.trace.json",
  "trace a.trace.json --json G/tokens.safetensors",
  "inspect --json .goldens/golden/manifest.json",
])("%s leaves the input as it was", async (line) => {
  const read = () => readFileSync(join(cwd, line.split(" ").at(-1)));
  const before = read();
  expect(await command(line)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("another file") });
  expect(read().equals(before)).toBe(true);
});

test.each([
  ["--junit new/x --json ./new/x", "also the file of --json"],
  ["--json - --html -", "only one report can go to stdout"],
])("%s is refused before the runs are opened", async (reports, message) => {
  expect((await command(`compare absent absent ${reports}`)).stderr).toContain(message);
});

test.each(["trace . --json t.json --html t.html", "inspect G --json G/i.json", "compare G G --json G/c.json"])(
  "%s can be run twice",
  async (line) => {
    expect([(await command(line)).exitCode, (await command(line)).exitCode]).toEqual([0, 0]);
  },
);
