import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { doctor, init } from "../../api/index.ts";
import { loadConfig } from "../../harness/config/load.ts";
import { goldens } from "../support/cli.ts";
import { hasShared, scratch } from "../support/folders.ts";
import { flagsOf, mlaTarget } from "../support/vllm.ts";

test("init writes a config that loads, with a schema, and never overwrites one", async () => {
  const folder = scratch();
  const config = await init({ folder, model: "a: b" });
  expect(await loadConfig({ config })).toMatchObject({ model: "a: b", targets: { trusted: {}, port: {} } });
  expect(JSON.parse(readFileSync(join(folder, ".goldens/config.schema.json"), "utf8")).properties).toHaveProperty(
    "targets",
  );
  writeFileSync(config, "# mine");
  await expect(init({ folder })).rejects.toThrow(/exists already/);
  expect(readFileSync(config, "utf8")).toBe("# mine");
});

test.skipIf(!hasShared)("doctor reads the real engine and model, and finds a misspelt argument", async () => {
  const { exitCode, stdout } = await goldens(["doctor", ...flagsOf(mlaTarget({ engine: { tensor_paralel_size: 2 } }))]);
  expect(exitCode).toBe(2);
  expect(stdout).toMatch(
    /ok +vllm +0\.32\.0.*\nok +devices +the CPU.*\nFAIL +settings .*tensor_paralel_size\nok +model .*16 layers/,
  );
});

test("doctor names a missing interpreter", async () => {
  expect(await doctor({ python: "no-such-python" })).toEqual([
    { name: "interpreter", ok: false, detail: expect.stringContaining("cannot start") },
  ]);
});
