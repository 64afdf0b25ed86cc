import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compare } from "../../../api/index.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { ints, range, rowsOf } from "../../goldens/dumps/dumps.ts";
import { scratch } from "../../support/folders.ts";
import { normals } from "../../support/runs.ts";

const [promptLength, steps, picks] = [60, 8, 32];
const calls = [range(0, promptLength), ...range(promptLength, promptLength + steps).map((position) => [position])];

/** Attention files as a hook on the kernel writes them. `edit` changes a value of layer 2's output. */
async function writeKernelDump({
  seed = 0,
  hidden = true,
  firstSlot = 0,
  drift = 0,
  edit = (value) => value,
  more,
} = {}) {
  const folder = scratch();
  const error = normals("error", seed);
  for (const layer of range(0, 4))
    for (const [call, positions] of calls.entries()) {
      const rows = (key, shape, noise) =>
        rowsOf(positions, shape, (position, column) => {
          const value = normals(key, layer, position, column)() * (1 + noise * error());
          return key === "out" && layer === 2 ? edit(value, position, error()) : value;
        });
      const selected = (position, pick) => (pick > position ? -1 : firstSlot + position - pick);
      const tensors = {
        ...(hidden && { x: rows("x", [64], drift) }),
        positions: ints(positions),
        q: rows("q", [2, 48], drift),
        out: rows("out", [64], seed && 0.003 + drift),
        topk_indices: rowsOf(positions, [picks], selected, Int32Array),
        ...more?.(positions),
      };
      await writeTensorFile(join(folder, `attn_layer${layer}_call${call}.pt`), new Map(Object.entries(tensors)));
    }
  return folder;
}

async function judge(golden, candidate, options = {}) {
  return compare({
    golden: await writeKernelDump(golden),
    candidate: await writeKernelDump({ ...golden, seed: 1, ...candidate }),
    ...options,
  });
}

const inDecode = (size) => (value, position, error) => (position < promptLength ? value : value + size * error);
const origin = { layer: 2, site: "attn", part: "output" };

describe("tensors whose layout is the engine's own", () => {
  const cache = (shift) => () => ({
    kv_cache: rowsOf(range(shift, shift + 5), [16, 8], (a, b) => Math.sin(a * b + a)),
  });
  const scores = (shift) => (positions) => ({
    scores: rowsOf(positions, [picks], (position, pick) => normals(position, (pick + shift) % picks)()),
  });

  test.each([
    ["kv_cache", cache],
    ["scores", scores],
  ])("%s in another order is not covered, and hides no fault", async (key, more) => {
    const healthy = await judge({ more: more(0) }, { more: more(3) });
    expect([healthy.verdict, healthy.coverage.gaps.join()]).toEqual(["pass", expect.stringContaining(`"${key}"`)]);
    expect((await judge({ more: more(0) }, { more: more(3), edit: inDecode(0.1) })).origin).toEqual(origin);
    expect((await judge({ more: more(0) }, { more: more(3), seed: 0 }, { exact: true })).verdict).toBe("fail");
  });

  test("a tensor of rows with other values still fails", async () => {
    const lse = (gain) => (positions) => ({ lse: rowsOf(positions, [40], (a, b) => gain * (2 + Math.sin(a + b))) });
    const { summary, blocks } = await judge({ more: lse(1) }, { more: lse(1.44) });
    expect(summary).toBe('layer 0 attn is the first block that is wrong by itself, in its "lse"');
    expect([blocks[0].output.status, blocks[0].others.lse.status]).toEqual(["pass", "fail"]);
  });
});

describe("a selection of cache slots", () => {
  test.each([
    [64, 640],
    [0, 640],
    [640, 0],
    [64, 80],
  ])("that start at %i and at %i earns no allowance", async (ours, firstSlot) => {
    const verdictOf = (edit) => judge({ firstSlot: ours }, { firstSlot, edit });
    const healthy = await verdictOf(undefined);
    expect([healthy.verdict, healthy.coverage.gaps.join()]).toEqual(["pass", expect.stringContaining("cache slots")]);
    expect(await verdictOf(inDecode(0.1))).toMatchObject({
      verdict: "inconclusive",
      summary: expect.stringMatching(/^layer 2 attn/),
    });
    expect((await verdictOf(inDecode(0.5))).origin).toEqual(origin);
    expect((await verdictOf((value) => 1.05 * value)).findings[0].message).toBe("a gain of 1.050 in every row");
  });

  test.each([
    ["one past", (position, pick) => (pick > position ? -1 : position + 1 - pick)],
    ["with no mask", (_, pick) => 67 - pick],
  ])("is not what picks %s are", async (_, selected) => {
    const more = (positions) => ({ topk_indices: rowsOf(positions, [picks], selected, Int32Array) });
    expect((await judge({}, { more })).blocks[0].choices.differing).toBeGreaterThan(0);
  });

  test("that lie alike is compared", async () => {
    const { blocks } = await judge({ firstSlot: 64 }, {});
    expect(blocks[0].choices).toMatchObject({ kind: "selection", differing: 0 });
  });
});

test("one row with a quarter of its picks replaced fails, where the others agree", async () => {
  const selected = (position, pick) =>
    pick > position ? -1 : position - pick - (position === 55 && pick >= 24 ? 9 : 0);
  const more = (positions) => ({ topk_indices: rowsOf(positions, [picks], selected, Int32Array) });
  const edit = (value, position, error) => (position === 55 ? error : value);
  expect((await judge({}, { more, edit })).findings).toMatchObject([
    { place: "layer 2 attn", message: expect.stringContaining("selection differs in one row (position 55 ") },
  ]);
});

describe("with no hidden state", () => {
  test("equal queries pin a block", async () => {
    expect((await judge({ hidden: false }, {})).verdict).toBe("pass");
    expect((await judge({ hidden: false }, { edit: inDecode(0.1) })).origin).toEqual(origin);
  });

  test.each([
    ["NaN", (value, position) => (position === 9 ? Number.NaN : value), {}],
    ["a gain", (value) => 1.1 * value, {}],
    ["any difference under --exact", (value, position) => value + (position === 9 ? 0.01 : 0), { exact: true }],
  ])("%s in the query is the block's own fault", async (_, change, options) => {
    const query = (edit) => (positions) => ({
      q: rowsOf(positions, [2, 48], (at, column) => edit(normals(at, column)(), at)),
    });
    const { findings } = await judge(
      { hidden: false, more: query((value) => value) },
      { seed: 0, more: query(change) },
      options,
    );
    expect(findings[0]).toMatchObject({ verdict: "fail", place: '"q" of layer 0 attn' });
  });

  test("queries that drifted ask for a pinned replay", async () => {
    expect(await judge({ hidden: false }, { drift: 0.2 })).toMatchObject({
      verdict: "inconclusive",
      summary: expect.stringContaining("a pinned replay is needed"),
    });
  });
});
