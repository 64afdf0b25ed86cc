import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeTensorFile } from "../../goldens/formats/write.ts";
import { tensorFromArray } from "../../goldens/tensor/values.ts";
import { renderDriftTerminal } from "../../report/drift/terminal.ts";
import { renderBisection, renderNightly } from "../../report/nightly/terminal.ts";
import { makeRun } from "../goldens/stores/runs.ts";
import { driftOf, eventfulHistory } from "../nightly/drift/history.ts";
import { goldens } from "../support/cli.ts";
import { obeyed } from "../support/commands.ts";
import { scratch } from "../support/folders.ts";
import { decodeSteps, saveTrace } from "../support/traces.ts";

const name = "::error::planted\nOWN LINE\n::error::planted ##[error]planted";

function expectInert(log: string) {
  expect(log).toContain("planted");
  expect(obeyed(log)).toEqual([]);
  expect(log).not.toMatch(/^\s*OWN LINE/m);
}

async function logOf(cwd: string, ...args: string[]) {
  const { all, stdout } = await goldens(args, { cwd, all: true });
  expectInert(all);
  return stdout;
}

test("a name is inert as a tensor's, in every report on stdout", async () => {
  const cwd = scratch();
  for (const value of [1, 2])
    await writeTensorFile(
      join(cwd, `${value}.safetensors`),
      new Map([name, "other"].map((key) => [key, tensorFromArray(new Float32Array(64).fill(value), [8, 8])])),
    );
  const compare = ["compare", "1.safetensors", "2.safetensors"];
  await logOf(cwd, "inspect", "1.safetensors");
  for (const report of [[], ["--junit", "-"], ["--markdown", "-"], ["--html", "-"]])
    await logOf(cwd, ...compare, ...report);
  expect(JSON.parse(await logOf(cwd, ...compare, "--json", "-")).tensors).toHaveProperty([name]);
});

test("a name is inert as a kernel's", async () => {
  const [fast, slow] = [100, 500].map((us) =>
    saveTrace(decodeSteps(2, { [name]: us }), { deviceProperties: [{ name }] }),
  );
  for (const args of [[slow], [fast, slow], [slow, "--html", "-"]]) await logOf(scratch(), "trace", ...args);
});

test("a name is inert as a folder's, a note or a setting", async () => {
  const cwd = scratch();
  cpSync(await makeRun(1, { notes: [name], provenance: { [name]: name } }), join(cwd, name), { recursive: true });
  await logOf(cwd, "inspect", name);
  await logOf(cwd, "verify", name);
  await logOf(cwd, "push", name, `${name}2`);
  await logOf(cwd, "promote", name, "golden", "--dry-run");
  await logOf(cwd, "compare", name, await makeRun(1));
});

test("a name is inert in errors", async () => {
  const cwd = scratch();
  mkdirSync(join(cwd, name));
  writeFileSync(join(cwd, "twice.json"), JSON.stringify([1, 2].map(() => ({ name, prompt: "a" }))));
  writeFileSync(join(cwd, "odd.yaml"), JSON.stringify({ [name]: 1 }));
  await logOf(cwd, "verify", name);
  await logOf(cwd, "capture", "--model", "none", "--suite", "twice.json");
  await logOf(cwd, "inspect", "--config", "odd.yaml");
});

test("a name is inert as a commit's subject or a result's summary", () => {
  const history = eventfulHistory(100, 4).map((result, depth) => ({
    ...result,
    commit: { ...result.commit, subject: name },
    summary: name,
    problems: [name],
    provenance: { [name]: name + depth },
  }));
  const result = history.at(-1);
  expectInert(renderDriftTerminal(driftOf(history)));
  expectInert(renderNightly({ store: "store", outcomes: [{ action: "ran", result: { ...result, files: name } }] }));
  expectInert(renderBisection({ criterion: name, firstBad: result, unjudged: [], built: 1 }));
});
