import { expect, test } from "vitest";
import { blocks, referenceCases, shape, widths } from "../../../bench/glm/model.ts";
import { describeModel } from "../../../capture/engine/describe.ts";
import { planBudget } from "../../../capture/plan/budget.ts";
import { checkDeep, deepLayers } from "../../../capture/plan/deep.ts";

const size = (context, deep = undefined) => planBudget(shape, referenceCases(context), widths, deep).bytes;

test("by default the first layer with an indexer and the first without are deep", () => {
  const dense = blocks.map(({ layer, site }) => ({ layer, site }));
  expect(deepLayers(shape, blocks, undefined)).toEqual([0, 3]);
  expect(deepLayers({ ...shape, indexTopk: undefined }, dense, undefined)).toEqual([0]);
  expect(deepLayers({ ...shape, indexTopk: undefined, mla: undefined }, dense, undefined)).toEqual([]);
  const hybrid = dense.map((block) => ({ ...block, mla: block.layer % 4 === 3 }));
  expect(deepLayers(shape, hybrid, undefined)).toEqual([3]);
  expect(deepLayers(shape, blocks, false)).toEqual([]);
});

test("a layer that the model lacks is refused", () => {
  expect(() => checkDeep(shape, [3, 78])).toThrow("deep layer 78 is not in this model (it has 0 to 77)");
});

test("GLM-5.2's default golden is planned within its budget, and named layers come on top", () => {
  expect(size(8000)).toBeLessThan(512e6);
  expect(size(32_000) / size(8000)).toBeLessThan(1.25);
  expect(size(8000, [12]) - size(8000, false)).toBeGreaterThan(8000 * 64 * (576 + 512) * 2);
});

test.each([
  [{ index_topk_freq: 4 }, true],
  [{ indexer_types: ["full", "shared"] }, true],
  [{ index_topk_pattern: "FFSS" }, true],
  [{ indexer_types: ["full", "full"] }, false],
])("a config with %j shares indexers: %s", async (config, expected) => {
  const reply = { config, hashes: { config: "", tokenizer: null }, machine: {} };
  expect((await describeModel("any", {}).onResult(reply)).config.sharesIndexers).toBe(expected);
});
