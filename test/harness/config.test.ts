import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../harness/config/load.ts";
import { resolveTarget } from "../../harness/config/resolve-target.ts";
import { redactor, withoutSecrets } from "../../harness/secrets.ts";
import { scratch } from "../support/folders.ts";

function load(text) {
  const config = join(scratch(), "goldens.yaml");
  writeFileSync(config, text);
  return loadConfig({ config });
}

test("a target lies over the top level, and the caller over both", async () => {
  const config = await load("model: a\nengine: {x: 1, y: 1}\ntargets:\n  t: {model: b, engine: {y: 2, z: 2}}\n");
  expect(resolveTarget(config, { target: "t", engine: { z: 3 } })).toMatchObject({
    model: "b",
    engine: { x: 1, y: 2, z: 3 },
  });
});

test("what only looks like a number stays as it was typed", async () => {
  const { env, engine } = await load(
    "\ufeffenv:\r\n  A: 12.10\r\n  B: 007\r\n  C: True\r\nengine:\r\n  revision: 1234e56\r\n  seed: 7\r\n",
  );
  expect([env, engine]).toEqual([
    { A: "12.10", B: "007", C: "True" },
    { revision: "1234e56", seed: 7 },
  ]);
});

test("a section whose lines are all commented out is empty", async () => {
  expect(await load("engine:\n  # dtype: float16\ntargets:\n  t:\n")).toMatchObject({ targets: { t: {} } });
});

test("every mistake is reported at once, and no line is quoted", async () => {
  await expect(load("modle: a\nsteps: -1\n")).rejects.toThrow(/steps: .*modle|modle.*steps: /s);
  await expect(load('env:\n  HF_TOKEN: "hunter2hunter2\n')).rejects.toThrow(/^(?!.*hunter2).*line \d/s);
});

test("secrets are hidden by name and by shape, and token counts are not", () => {
  const settings = { hf_token: "abcdefgh", max_num_batched_tokens: 8, tokenizer: "t", model: "https://me:pw@host/m" };
  expect(withoutSecrets(settings)).toEqual({ ...settings, hf_token: "[hidden]", model: "https://[hidden]@host/m" });
  expect(redactor(settings)(`abcdefgh hf_${"x".repeat(30)} Bearer zzz`)).toBe("[hidden] [hidden] Bearer [hidden]");
});
