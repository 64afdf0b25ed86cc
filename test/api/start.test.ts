import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { doctor, init } from "../../api/index.ts";
import { loadConfig } from "../../harness/config/load.ts";
import { packageFile } from "../../harness/package.ts";
import { keepLayers } from "../support/checkpoints.ts";
import { goldens } from "../support/cli.ts";
import { hasShared, scratch } from "../support/folders.ts";
import { flagsOf, mlaTarget } from "../support/vllm.ts";

test("init writes a config that loads, and never overwrites one", async () => {
  const folder = scratch();
  const config = await init({ folder, model: "a: b" });
  expect(await loadConfig({ config })).toMatchObject({ model: "a: b", targets: { trusted: {}, port: {} } });
  writeFileSync(config, "# mine");
  await expect(init({ folder })).rejects.toThrow(/exists already/);
  expect(readFileSync(config, "utf8")).toBe("# mine");
  renameSync(config, join(folder, "goldens.yml"));
  await expect(init({ folder })).rejects.toThrow(/goldens\.yml exists already/);
});

test("the schema for editors takes the template and the manual's configs, and finds a misspelt setting", async () => {
  const folder = scratch();
  const read = (path) => readFileSync(path, "utf8");
  const template = read(await init({ folder }));
  const schema = JSON.parse(read(join(folder, ".goldens/config.schema.json")));
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(schema);
  const manual = ["bench", "config", "nightly"].flatMap((page) =>
    read(packageFile(`docs/${page}.md`)).match(/(?<=```yaml\n).*?(?=```)/gs),
  );
  const loneValues = `
    waivers: [{ site: moe, layer: 3, experts: 5, bound: 2%, reason: known, expires: 2030-01-01 }]
    bench: { serve: { benchmark: { concurrencies: 1x4 } }, allreduce: { num_tokens: 8 } }`;
  for (const text of [template, read(packageFile("examples/glm-5.2/goldens.yaml")), loneValues, ...manual])
    expect(validate(parse(text)), JSON.stringify(validate.errors)).toBe(true);
  for (const bench of [{ serve: { benchmark: { ils: 1 } } }, { allreduce: { tp: "two" } }])
    expect(validate({ bench })).toBe(false);
});

test.skipIf(!hasShared)("doctor reads the real engine and model, and finds a misspelt argument", async () => {
  const { exitCode, stdout } = await goldens(["doctor", ...flagsOf(mlaTarget({ engine: { tensor_paralel_size: 2 } }))]);
  expect(exitCode).toBe(2);
  expect(stdout).toMatch(
    /ok +vllm +0\.32\.0.*\nok +devices +the CPU.*\nFAIL +settings .*tensor_paralel_size\nok +model .*16 layers/,
  );
  expect(stdout).toMatch(
    /32 blocks.*\nok +attn +self_attn in layers 0-15\nok +mlp +mlp in layer 0\nok +moe +mlp in layers 1-15/,
  );
});

test.skipIf(!hasShared)("doctor names a file of the checkpoint that is absent", async () => {
  const whole = mlaTarget({ backend: "transformers" });
  const weightsOf = async (model) => (await doctor({ ...whole, model })).find(({ name }) => name === "weights");
  expect(await weightsOf(whole.model)).toMatchObject({ ok: true, detail: expect.stringMatching(/^all are there/) });
  expect(await weightsOf(await keepLayers(whole.model, scratch(), [0, 1]))).toMatchObject({
    ok: false,
    detail: expect.stringMatching(/lacks model.layers.\d+\..*, which belongs in .*safetensors/),
  });
});

test("doctor names a missing interpreter", async () => {
  expect(await doctor({ python: "no-such-python" })).toEqual([
    { name: "interpreter", ok: false, detail: expect.stringContaining("cannot start") },
  ]);
});
