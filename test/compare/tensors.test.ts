import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compare } from "../../api/index.ts";
import { inForwardOrder } from "../../compare/tensor-order.ts";
import { writeSafetensors } from "../../goldens/formats/safetensors.ts";
import { tensorFromArray } from "../../goldens/tensor/values.ts";
import { hasShared, scratch, shared } from "../support/folders.ts";
import { normals } from "../support/runs.ts";

/** Compares made-up values with what `edit(value, index)` makes of them. `golden` edits both sides. */
async function compareEdited(shape, edit, { golden = (value) => value, Type = Float32Array, ...options } = {}) {
  const normal = normals(...shape);
  const values = Type.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => golden(normal(), at));
  const folder = scratch();
  const write = async (name, array) => {
    await writeSafetensors(join(folder, name), new Map([["x", tensorFromArray(array, shape)]]));
    return join(folder, name);
  };
  return compare({
    golden: await write("a.safetensors", values),
    candidate: await write("b.safetensors", values.map(edit)),
    ...options,
  });
}

const same = (value) => value;

describe("narrow tensors and vectors", () => {
  test.each([2, 3, 8, 31, 32])("one zeroed row of %i values fails, and is named", async (width) => {
    const zeroed = (value, at) => (Math.floor(at / width) === 1234 ? 0 : value);
    const [own, fixed] = [undefined, { error: 0.02 }].map((tolerances) =>
      compareEdited([20_000, width], zeroed, { tolerances }),
    );
    expect((await fixed).findings).toMatchObject([
      { verdict: "fail", message: expect.stringContaining("zeros in one row (position 1234 ") },
    ]);
    const [{ verdict, message }] = (await own).findings;
    const [, from, to = from] = /its rows (\d+)-(\d+)$/.exec(message) ?? /position (\d+)/.exec(message);
    expect([verdict, from <= 1234, to >= 1234, to - from < 16]).toEqual(["fail", true, true, true]);
  });

  test.each([0, 50_000, 100_002])("a vector whose value %i has the wrong sign fails", async (index) => {
    const golden = (value, at) => (at === index ? 1 : value);
    const { verdict, findings } = await compareEdited([100_003], (value, at) => (at === index ? -value : value), {
      golden,
    });
    expect(verdict).toBe("fail");
    const first = Math.min(index - (index % 32), 100_003 - 32);
    expect(findings[0].message).toContain(`the worst is its values ${first}-${first + 31}`);
  });

  const shapes = [[33], [6144], [300_001], [5, 2], [100_000, 2], [40, 3], [50_000, 4], [20_000, 8], [300, 64, 16]];
  test.each(shapes.map((shape) => [shape]))("%j passes with bfloat16's noise, relative or absolute", async (shape) => {
    const error = normals("noise");
    for (const edit of [(value) => value * (1 + 0.004 * error()), (value) => value + 0.004 * error()])
      expect((await compareEdited(shape, edit)).summary).toBe("1 tensor within limits");
  });

  test.each([2, 8])("rows of %i do not fail with 8-bit noise, nor where nearly all values are zero", async (width) => {
    const error = normals("noise");
    const noisy = (size) => (value) => value && value + size * error();
    expect((await compareEdited([30_000, width], noisy(0.04))).verdict).toBe("inconclusive");
    const golden = (value, at) => (at % 101 === 0 ? value : 0);
    expect((await compareEdited([30_000, width], noisy(0.003), { golden })).verdict).toBe("pass");
    const rounded = (value) => value * (1 + 0.04 * error());
    expect((await compareEdited([30_000, width], rounded, { golden })).verdict).toBe("inconclusive");
  });

  test("an unequal integer is found in its own row", async () => {
    const options = { Type: Int32Array, golden: (_, at) => at };
    const [finding] = (await compareEdited([33, 17], (id, at) => (at === 20 * 17 + 3 ? 0 : id), options)).findings;
    expect(finding.message).toContain("column 3 in one row (position 20 ");
    expect(finding.evidence.limit.source).toBe("integers must be equal");
  });
});

test.each([
  ["bfloat16's noise", "pass", (value, _, error) => value * (1 + 0.004 * error)],
  ["8-bit noise", "inconclusive", (value, _, error) => value * (1 + 0.03 * error)],
  ["a gain", "fail", (value) => 1.03 * value],
  ["a value in the padding", "fail", (value, at) => (at === 128 * 900 ? 5 : value)],
])("rows of zeros on both sides change no verdict: %s is %s", async (_, verdict, edit) => {
  const error = normals("noise");
  const golden = (value, at) => (at < 128 * 300 ? value : 0);
  const result = await compareEdited([1000, 128], (value, at) => edit(value, at, error()), { golden });
  expect([result.verdict, result.tensors.x.setAside]).toEqual([verdict, 0]);
});

test("one wrong row of a loose tensor is not taken for attention's tail", async () => {
  const error = normals("noise");
  const edit = (value, at) => value + (Math.floor(at / 64) === 77 ? 0.08 : 0.003) * error();
  expect((await compareEdited([300, 64], edit)).verdict).toBe("fail");
});

test("numbered names go in the order of a forward pass, and the others keep their places", () => {
  const inOrder = ["embed", ...[2, 10].flatMap((layer) => [`h.${layer}.self_attn`, `h.${layer}.mlp`]), "norm"];
  expect(inForwardOrder(inOrder.toSorted())).toEqual(inOrder);
  const stacks = ["encoder.0", "encoder.1", "decoder.0", "decoder.1", "head"];
  expect([inOrder, stacks].map(inForwardOrder)).toEqual([inOrder, stacks]);
});

describe("what healthy kernels' files differ in", () => {
  const ids = (...values) => tensorFromArray(Int32Array.from(values), [2, 3]);
  const weights = (...values) => tensorFromArray(Float32Array.from(values), [2, 3]);
  const single = (value) => tensorFromArray(Float32Array.of(value), []);
  const ours = { topk_ids: ids(4, 1, 7, 2, 5, -1), topk_weights: weights(0.5, 0.3, 0.2, 0.6, 0.4, 0) };
  const theirs = { topk_ids: ids(1, 4, 7, -1, 2, 5), topk_weights: weights(0.3, 0.5, 0.2, 0, 0.6, 0.4) };

  async function compareNamed(golden, candidate, options = {}) {
    const paths = ["a", "b"].map((name) => join(scratch(), `${name}.safetensors`));
    await writeSafetensors(paths[0], new Map(Object.entries(golden)));
    await writeSafetensors(paths[1], new Map(Object.entries(candidate)));
    return compare({ golden: paths[0], candidate: paths[1], ...options });
  }

  test("top-k picks may come in any order, with their weights", async () => {
    const { verdict, coverage } = await compareNamed(ours, theirs);
    expect([verdict, coverage.gaps]).toEqual(["pass", ["the order within the rows of topk_ids, topk_weights"]]);
    expect((await compareNamed(ours, ours)).coverage.gaps).toEqual([]);
  });

  test.each([
    ["under --exact", theirs, { exact: true }],
    ["where the weights did not move with the ids", { ...theirs, topk_weights: ours.topk_weights }],
    ["where only the weights moved", { ...theirs, topk_ids: ours.topk_ids }],
    ["where a pick is another", { ...theirs, topk_ids: ids(1, 4, 6, -1, 2, 5) }],
    ["where picks changed rows", { ...theirs, topk_ids: ids(1, 2, 7, -1, 4, 5) }],
  ])("another order fails %s", async (_, candidate, options) => {
    expect((await compareNamed(ours, candidate, options)).verdict).toBe("fail");
  });

  test.each([
    ["elapsed_ms", "pass"],
    ["stats.kernel_time", "pass"],
    ["loss", "fail"],
    ["kernel_sum", "fail"],
    ["time_scale", "fail"],
  ])("one number called %s that differs: %s", async (name, verdict) => {
    const result = await compareNamed({ ...ours, [name]: single(1.5) }, { ...ours, [name]: single(4) });
    expect(result.verdict).toBe(verdict);
    expect(result.coverage.gaps).toEqual(verdict === "pass" ? [`${name}, taken for timings`] : []);
  });

  test("timings alone never pass", async () => {
    const timings = { elapsed: single(1), latency: single(2) };
    await expect(compareNamed(timings, timings)).rejects.toThrow("nothing that can be compared");
  });
});

describe("values that are not finite", () => {
  const planted = (special) => (value, at) => (at % 64 === 5 ? special : value);
  const finite = (value) => (Number.isFinite(value) ? value : 1);

  test.each([
    ["NaN on both sides", Number.NaN, same, false, "inconclusive"],
    ["NaN in the golden alone", Number.NaN, finite, false, "inconclusive"],
    ["the same, with --exact", Number.NaN, finite, true, "fail"],
    ["an infinity in the golden alone", -Infinity, finite, false, "inconclusive"],
    ["a mask on both sides", -Infinity, same, true, "pass"],
    ["a mask, and a gain in the rest of its rows", -Infinity, (value) => 1.2 * value, false, "fail"],
  ])("%s", async (_, special, edit, exact, verdict) => {
    const result = await compareEdited([8, 64], edit, { golden: planted(special), exact });
    expect([result.verdict, result.tensors.x.status]).toEqual([verdict, verdict]);
  });
});

describe.skipIf(!hasShared)("real loose tensors", () => {
  const within = (...path) => shared("corpus", "tensors", ...path);

  test("GLM-5.2's activations at TP 8 and TP 1 do not fail, either way round", async () => {
    const files = readdirSync(within("glm-5.2")).map((name) => within("glm-5.2", name));
    for (const [golden, candidate] of [files, files.toReversed()]) {
      const { verdict, tensors } = await compare({ golden, candidate });
      expect([verdict, Object.keys(tensors).length]).toEqual(["inconclusive", 4]);
    }
  });

  test("logits that were replaced by others fail", async () => {
    const [golden, candidate] = ["before", "after"].map((side) => within("ai-edge-torch", `tiny-llama-${side}`));
    expect((await compare({ golden, candidate })).verdict).toBe("fail");
  });
});
