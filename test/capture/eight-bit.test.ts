// vLLM's own fp8 and int8 kernels, on a small Llama.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { capture, check } from "../../api/index.ts";
import { packageFile } from "../../harness/package.ts";
import { scratch } from "../support/folders.ts";
import { blamed } from "../support/sweep/run.ts";
import { cpuTarget, makeTinyModels } from "../support/vllm.ts";

const models = scratch();
const plain = join(models, "llama");
const layers = [0, 1, 2, 3, 4, 5];

async function quantized(...how) {
  const out = join(scratch(), "model");
  await execa(cpuTarget().python, [packageFile("test/support/quantize.py"), plain, out, ...how]);
  return out;
}
const record = async (model) =>
  (await capture({ ...cpuTarget({ model }), suite: "smoke", steps: 8, out: join(scratch(), "golden") })).path;
const replay = (golden, settings, options) =>
  check({ ...cpuTarget(settings), golden, out: join(scratch(), "run"), ...options });

let bf16: string;
beforeAll(async () => {
  await makeTinyModels(models, "llama:6");
  bf16 = await record(plain);
});

describe.each(["fp8", "int8"])("%s", (scheme) => {
  let model: string;
  let golden: string;
  beforeAll(async () => {
    model = await quantized(scheme);
    golden = await record(model);
  });

  test("passes with other chunks", async () => {
    const result = await replay(golden, { model, engine: { max_num_batched_tokens: 100 } });
    expect([result.verdict, result.requantized]).toEqual(["pass", undefined]);
  });

  test("fails where every MLP's scales are 7% off, as one cause", async () => {
    const result = await replay(golden, { model: await quantized(scheme, "down_proj", "0.07") });
    expect([blamed(result), result.causes.length]).toEqual([layers.map((layer) => `layer ${layer} mlp`), 1]);
  });

  test("fails where one MLP is 9.7% off, and only its layer is replayed", async () => {
    const result = await replay(golden, { model: await quantized(scheme, "5.mlp.down", "0.097") }, { layers: [5] });
    expect(blamed(result)).toEqual(["layer 5 mlp"]);
  });

  test("passes against a bfloat16 golden, and shows its loss", async () => {
    const result = await replay(bf16, { model });
    expect(result).toMatchObject({ verdict: "pass", requantized: "8-bit" });
    expect(result.blocks[1].copies.repeating).toBeGreaterThan(0.005);
  });
});

test.skipIf(!/avx512f/.test(readFileSync("/proc/cpuinfo", "utf8")))(
  "the fp8 cache, which truncates, fails",
  async () => {
    const result = await replay(bf16, { model: plain, engine: { kv_cache_dtype: "fp8" } });
    expect(blamed(result)).toEqual(layers.map((layer) => `layer ${layer} attn`));
    expect(result.findings[0].message).toMatch(/a gain of (about )?0\.9/);
  },
);
