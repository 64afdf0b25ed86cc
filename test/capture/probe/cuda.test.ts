import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { packageFile } from "../../../harness/package.ts";
import { cpuEnv, newestVllmEnv, python } from "../../../scripts/environment.mjs";

const run = async (script, env) =>
  (await execa(python, ["-B", join(import.meta.dirname, script)], { env: { ...cpuEnv, ...env } })).stdout;

test.each([
  ["without shard_q", {}],
  ["with shard_q", newestVllmEnv],
])("the source of a release %s has what the CUDA taps and their stand-ins assume", async (expected, env) => {
  expect(await run("check_cuda_source.py", env)).toBe(expected);
});

test("a monolithic MoE kernel's routing is heard however it comes about", async () => {
  const output = await run("monolithic_routing.py", { PYTHONPATH: `${newestVllmEnv.PYTHONPATH}:${packageFile("")}` });
  expect(JSON.parse(output.split("\n").at(-1))).toEqual({
    sink: ["kernel", [[2, 0]]],
    "no sink": ["recomputed", [[0, 1]]],
    precomputed: ["kernel", [[0, 1]]],
  });
});

test("a block records which of its weights DeepGEMM left as they were", async () => {
  const output = await run("block_scales.py", { PYTHONPATH: packageFile("") });
  expect(JSON.parse(output)).toEqual([
    {},
    { binaryScales: true, plainScales: ["experts.w2"] },
    { binaryScales: true, plainScales: [] },
  ]);
});
