import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { capture, compare, renderComparison } from "../../api/index.ts";
import { scratch } from "../support/folders.ts";
import { cpuTarget, makeTinyModels } from "../support/vllm.ts";

const folder = scratch();
const golden = join(folder, "golden");
const compiledGain = (layer, module) => ({ kind: "compiled-gain", layer, module, by: 1.03 });

async function replay(settings, options) {
  const out = join(scratch(), "run");
  return (await capture({ ...cpuTarget(settings), replay: golden, out, ...options })).path;
}

beforeAll(async () => {
  await makeTinyModels(folder, "glm4_moe:3");
  await capture({ ...cpuTarget({ model: join(folder, "glm4_moe") }), steps: 6, out: golden });
});

test("a healthy compiled model passes, with its tokens and every block judged", async () => {
  const candidate = await replay({ engine: { enforce_eager: false } });
  const result = await compare({ golden, candidate });
  expect(result).toMatchObject({ verdict: "pass", production: { verdict: "pass" } });
  // The eager engine repeats its golden bit for bit, so only the compiled one can differ.
  expect((await compare({ golden, candidate, production: false })).coverage.identical).toBe(true);
  expect(renderComparison(result)).toMatch(/nearest to its limit: .* when compiled/);
  expect(result.coverage).toMatchObject({ identical: false, smallestGain: expect.any(Number) });
  expect(result.coverage.gaps.join()).not.toMatch(/compiled|production/);
});

describe("faults of 3% that exist only in the compiled model", () => {
  // The first layer is not loaded, so the stream that arrives is supplied inside the compiled model.
  const layers = [1, 2];
  let candidate: string;
  beforeAll(async () => {
    const plant = [compiledGain(1, "self_attn"), compiledGain(2, "mlp")];
    candidate = await replay({ plant }, { production: true, layers });
  });

  test("are located in attention and in MoE", async () => {
    const result = await compare({ golden, candidate, layers });
    expect(result.blocks.map(({ arrival }) => arrival.status)).toEqual(Array(4).fill("pass"));
    expect(result).toMatchObject({ verdict: "fail", origin: { layer: 1, site: "attn", part: "output" } });
    expect(result.findings.map(({ place }) => place)).toEqual(["layer 1 attn", "layer 2 moe"]);
    for (const { output } of result.blocks.filter(({ status }) => status === "fail"))
      expect(output.gain).toBeCloseTo(1.03, 2);
    expect(renderComparison(result)).toMatch(/^FAIL .*layer 1 attn.*only when compiled/);
    expect(result.next[0]).toMatch(
      /^goldens check .* --layer 1 --production {2}# and again --python, --engine, --env$/,
    );
  });

  test("are left out on request, and the report says so", async () => {
    const { verdict, coverage } = await compare({ golden, candidate, layers, production: false });
    expect([verdict, coverage.gaps]).toEqual(["pass", expect.arrayContaining(["blocks in the compiled model"])]);
  });
});
