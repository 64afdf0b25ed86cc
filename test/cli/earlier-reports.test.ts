import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventfulHistory, storeHistory } from "../nightly/drift/history.ts";
import { small } from "../report/compare/comparisons.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { writeRun } from "../support/runs.ts";
import { decodeSteps, saveTrace } from "../support/traces.ts";

const golden = await writeRun(scratch(), small);
const reports = ["--json", "r.json", "--junit=r.xml", "--markdown", "r.md", "--html", "r.html"];

test.each([
  ["a missing run", [golden, "absent"]],
  ["a usage error", ["--layer", "x", golden, golden]],
])("after %s, no report of an earlier pass is left", async (_, args) => {
  const cwd = scratch();
  expect((await goldens(["compare", golden, golden, ...reports], { cwd })).exitCode).toBe(0);
  expect(readdirSync(cwd)).toHaveLength(4);
  expect((await goldens(["compare", ...args, ...reports], { cwd })).exitCode).toBe(2);
  expect(readdirSync(cwd)).toEqual([]);
});

test("a file that is not a report stays", async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "golden.json"), '{"choices": []}');
  expect((await goldens(["compare", "--json", "golden.json", "candidate.json"], { cwd })).exitCode).toBe(2);
  expect(readFileSync(join(cwd, "golden.json"), "utf8")).toBe('{"choices": []}');
});

const store = scratch();
storeHistory(store, eventfulHistory(20, 3));

test.each([
  ["drift", ["--store", store], ["--json", "r.json", "--markdown", "r.md", "--html", "r.html"]],
  ["trace", [saveTrace(decodeSteps(2, { gemm: 100 }))], ["--json", "r.json", "--html", "r.html"]],
  ["inspect", [golden], ["--json", "r.json"]],
])("after an error, %s leaves no earlier report either", async (command, args, files) => {
  const cwd = scratch();
  await goldens([command, ...args, ...files], { cwd });
  expect(readdirSync(cwd)).toHaveLength(files.length / 2);
  expect((await goldens([command, "--no-such-flag", ...files], { cwd })).exitCode).toBe(2);
  expect(readdirSync(cwd)).toEqual([]);
});

test("--example does not stand in for runs that were named", async () => {
  expect((await goldens(["compare", "--example", golden, golden])).stderr).toContain("name none");
});
