import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { capture, compare } from "../../api/index.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import { blockOf } from "../../goldens/run/modules.ts";
import { makeFamilies, spoilEachWeight, withReplays } from "../support/families.ts";
import { hasShared, scratch } from "../support/folders.ts";
import { cpuTarget } from "../support/vllm.ts";

const models = scratch();
const twins = { "nemotron-h": "layer 3 attn", "falcon-h1": "layer 3 attn2", "qwen3-vl": "layer 3 mlp" };
const goldens = new Map();

/** One golden from transformers for each family. */
function goldenOf(family, suite = "smoke") {
  const target = cpuTarget({ model: join(models, family), backend: "transformers" });
  if (!goldens.has(family)) goldens.set(family, capture({ ...target, suite, steps: 2, out: join(scratch(), "run") }));
  return goldens.get(family);
}

async function replayOnVllm({ path: golden }, settings) {
  const { path, manifest } = await capture({ ...cpuTarget(settings), replay: golden, out: join(scratch(), "run") });
  return { ...(await compare({ golden, candidate: path })), manifest };
}

const failures = ({ findings }) => findings.filter(({ verdict }) => verdict === "fail").map(({ place }) => place);

describe.skipIf(!hasShared)("families that are built in other ways", () => {
  beforeAll(() => makeFamilies(models, "qwen3-next", "gemma4", "deepseek-v4", ...Object.keys(twins)));

  test("a recurrent state that is not reset, and one that is lost between chunks, are located on vLLM", async () => {
    const plant = [
      { kind: "stale-state", layer: 1, module: "linear_attn" },
      { kind: "lost-state", layer: 3, module: "linear_attn" },
    ];
    const result = await replayOnVllm(await goldenOf("qwen3-next", "default"), { plant });
    expect(result.manifest.cases.some(({ schedule }) => schedule.recycledPages > 0)).toBe(true);
    expect(failures(result)).toEqual(["layer 1 attn", "layer 3 attn"]);
    expect(result.blocks.filter(({ status }) => status === "pass")).toHaveLength(11);
  });

  test("experts beside an MLP are a block of their own on both engines", async () => {
    const result = await replayOnVllm(await goldenOf("gemma4"), { model: join(models, "gemma4-faulty") });
    expect([failures(result), result.coverage.blocks]).toEqual([["layer 3 moe"], { checked: 18, total: 18 }]);
  });

  test("layers of one block or of two mixers, and a model that takes images, pass or fail in the right block", () =>
    withReplays(scratch(), undefined, async (replay) => {
      for (const [family, place] of Object.entries(twins)) {
        const { path } = await goldenOf(family);
        expect((await replay(path, {})).verdict).toBe("pass");
        expect(failures(await replay(path, { model: join(models, `${family}-faulty`) }))).toEqual([place]);
      }
    }));

  test.each(["qwen3-next", "gemma4", "deepseek-v4"])(
    "a fault in any weight of a layer of %s is located",
    async (family) => {
      const { path, manifest } = await goldenOf(family);
      const outcomes = await spoilEachWeight(path, 3, scratch());
      expect(outcomes.filter(({ moved }) => moved >= 0.05).length).toBeGreaterThan(15);
      const placeOf = (weight) => {
        const part = manifest.modules.find(({ layer, name }) => layer === 3 && `${weight}.`.startsWith(`${name}.`));
        const block = part.kind === "router" ? { layer: 3, site: "moe" } : blockOf(part);
        return block ? blockName(block) : `layer 3 ${part.name}`;
      };
      const named = ({ findings: [first] }) => (first?.block.part === "input" ? first.module : first?.place);
      expect(outcomes.map(({ weight, result }) => [weight, result.verdict, named(result)])).toEqual(
        outcomes.map(({ weight }) => [weight, "fail", placeOf(weight)]),
      );
    },
  );
});
