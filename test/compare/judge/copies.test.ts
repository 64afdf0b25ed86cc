import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compare, renderComparison } from "../../../api/index.ts";
import { configWith, terms } from "../../report/compare/comparisons.ts";
import { scratch } from "../../support/folders.ts";
import { normals, scaleRows, writeRun } from "../../support/runs.ts";
import { blamed } from "../../support/sweep/run.ts";

const shape = { layers: 8, lengths: [60], copies: true };
const formats = (weights, weightScheme) => ({
  manifest: { precision: { activations: "bfloat16", weights, weightScheme, kvCache: weights } },
});
const [bf16, fp8] = [formats("bfloat16"), formats("8-bit", "fp8")];
const goldens = { bf16: await writeRun(scratch(), shape), fp8: await writeRun(scratch(), { ...shape, ...fp8 }) };
const port = (options) => writeRun(scratch(), { ...shape, seed: 1, noise: 0.05, ...fp8, ...options });
const judge = async (options, rest = {}) => compare({ golden: goldens.fp8, candidate: await port(options), ...rest });

/** Adds an error with no structure, which is the same in every copy unless `anew` is set. */
const off =
  (size, where, anew = false) =>
  (values, row) => {
    if (row.role !== "output" || !where(row)) return;
    const error = normals("fault", row.layer, row.position, anew ? `${row.name} ${row.copy}` : "");
    values.set(values.map((value) => value + size * error()));
  };
const inMoe =
  (...layers) =>
  ({ site, layer }) =>
    site === "moe" && (layers.length === 0 || layers.includes(layer));
const moeBlocks = (from, to = 8) => Array.from({ length: to - from }, (_, at) => `layer ${from + at} moe`);

test("noise does not repeat, whatever its size, and a fault's size is found amid it", () =>
  fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 1e6 }), fc.integer({ min: 0, max: 7 }), async (seed, percent) => {
      const result = await judge({ seed, noise: percent / 100, edit: off(0.05, inMoe(3)) });
      expect(result.findings).toMatchObject([{ verdict: "fail", place: "layer 3 moe" }]);
      const { repeating, noise } = result.blocks.find(inMoe(3)).copies;
      expect([repeating, noise]).toEqual([expect.closeTo(0.05, 2), expect.closeTo(percent / 100, 2)]);
    }),
    { seed: 1, numRuns: 6 },
  ));

describe("amid 8-bit noise", () => {
  test("a healthy port passes, and an error of the size that it rules out fails", async () => {
    const healthy = await judge({});
    const { alone, shared } = healthy.coverage.smallestError[1];
    expect([healthy.verdict, alone < 0.02, shared < alone]).toEqual(["pass", true, true]);
    expect(renderComparison(healthy)).toMatch(
      /would fail from 1\.\d% in one attention block \(1\.\d% if all have it\)/,
    );
    expect(blamed(await judge({ edit: off(1.15 * alone, inMoe(5)) }))).toEqual(["layer 5 moe"]);
  });

  test.each([0, 3])(
    "a small fault from layer %d on is found there, although few layers show it alone",
    async (first) => {
      const edit = off(0.023, (row) => row.site === "moe" && row.layer >= first);
      const candidate = await port({ noise: 0.09, edit });
      expect(blamed(await compare({ golden: goldens.fp8, candidate }))).toEqual(moeBlocks(first));
      const alone = await compare({ golden: goldens.fp8, candidate, layers: [4] });
      expect([alone.verdict, alone.coverage.smallestError[1].alone > 0.023]).toEqual(["pass", true]);
    },
  );

  test("a fault in decode rows alone is found", async () => {
    const { findings } = await judge({ edit: off(0.04, (row) => row.site === "attn" && row.decode) });
    expect(findings).toMatchObject(Array(8).fill({ verdict: "fail", message: expect.stringContaining("decode rows") }));
  });

  test("a gain that is another in every copy is noise, as when one rounded key serves all rows", async () => {
    const byChance = (values, { role, site, layer, copy }) => {
      const gain = copy === undefined ? 1.025 : 1 + 0.012 * normals("gain", layer, copy)();
      if (role === "output" && site === "attn") values.set(values.map((value) => gain * value));
    };
    expect((await judge({ noise: 0.03, edit: byChance })).verdict).toBe("pass");
    expect(blamed(await judge({ noise: 0.03, edit: scaleRows(2, "attn", 1.025) }))).toEqual(["layer 2 attn"]);
  });

  test("a gross fault does not take its neighbours with it", async () => {
    expect(blamed(await judge({ edit: off(0.5, inMoe(1, 2)) }))).toEqual(moeBlocks(1, 3));
  });

  test("noise in one layer that is far above the others' is lost precision", async () => {
    const { findings } = await judge({ noise: 0.02, edit: off(0.09, inMoe(6), true) });
    expect(findings).toMatchObject([{ place: "layer 6 moe", patterns: ["lost-precision"] }]);
  });

  test("more noise than 8 bits explain fails, in all layers too", async () => {
    expect(blamed(await judge({ edit: off(0.2, inMoe(), true) }))).toEqual(moeBlocks(0));
  });

  test("a block has the same limits alone as with all layers, and its own fault raises none", async () => {
    const limits = ({ blocks }) =>
      blocks
        .filter(({ layer }) => layer === 5)
        .map(({ output, copies }) => [output.limit, output.rowLimit, copies.limit, copies.floor]);
    const candidate = await port({ edit: off(0.097, inMoe(5)) });
    const [all, alone] = [
      await compare({ golden: goldens.fp8, candidate }),
      await compare({ golden: goldens.fp8, candidate, layers: [5] }),
    ];
    expect(limits(alone)).toEqual(limits(all));
    expect([blamed(alone), alone.blocks[1].copies.limit.value]).toEqual([["layer 5 moe"], 0.01]);
  });

  test("a waiver of the whole block covers what repeats in it", async () => {
    const config = configWith([{ layer: 5, site: "moe", bound: 0.15, ...terms }]);
    expect((await judge({ edit: off(0.03, inMoe(5)) }, { config })).verdict).toBe("pass");
    expect(blamed(await judge({ edit: off(0.03, inMoe(2, 5)) }, { config }))).toEqual(["layer 2 moe"]);
  });

  test("NaN in the copies alone fails, and a replay without copies does not pass", async () => {
    const edit = scaleRows(2, "attn", Number.NaN, ({ copy, position }) => copy === 3 && position === 7);
    expect((await judge({ edit })).findings).toMatchObject([{ place: "layer 2 attn", patterns: ["nan"] }]);
    expect((await judge({ copies: false, noise: 0 })).summary).toMatch(/lacks its copies/);
  });
});

describe("8-bit kernels that provenance does not show", () => {
  const against = (options, rest) => judge({ ...bf16, noise: 0.003, ...options }, { golden: goldens.bf16, ...rest });

  test.each([
    ["8bit-activations", () => true],
    ["8bit-cache", ({ site, decode }) => site === "attn" && decode],
  ])("are inconclusive, and pass with --declare %s", async (part, where) => {
    const edit = off(0.04, where, true);
    expect(await against({ edit })).toMatchObject({
      verdict: "inconclusive",
      next: [`goldens compare --declare ${part}`],
    });
    expect((await against({ edit }, { declare: [part] })).verdict).toBe("pass");
  });

  test("are not assumed from the noise that a large fault brings with it", async () => {
    const edit = (values, row) => [off(0.4, inMoe(4)), off(0.05, inMoe(4), true)].map((add) => add(values, row));
    const { blocks, account } = await against({ edit }, { layers: [4] });
    expect([blocks[1].status, blocks[1].output.limit.value < 0.02]).toEqual(["fail", true]);
    expect(account.filter(({ state }) => state === "unchecked")).toEqual([]);
  });

  test("raise no limit, so a layer that lost precision has the same limits alone", async () => {
    const edit = off(0.04, inMoe(4), true);
    const [all, alone] = [await against({ edit }), await against({ edit }, { layers: [4] })];
    const limits = ({ blocks }) => blocks.filter(inMoe(4)).map(({ output }) => [output.limit, output.rowLimit]);
    expect([all.verdict, alone.verdict, limits(alone)]).toEqual(["fail", "inconclusive", limits(all)]);
  });

  test("hide no fault, and are lost precision in one layer", async () => {
    expect(blamed(await against({ noise: 0.04, edit: off(0.03, inMoe(4)) }))).toEqual(["layer 4 moe"]);
    expect(blamed(await against({ edit: off(0.04, inMoe(4), true) }))).toEqual(["layer 4 moe"]);
  });
});

describe("weights that were rounded anew", () => {
  const everywhere = (size) => off(size, () => true);

  test.each([
    ["bf16", fp8, 0.05, "8-bit"],
    ["fp8", formats("8-bit", "int8"), 0.05, "8-bit"],
    ["fp8", { ...fp8, facts: () => ({ binaryScales: true }) }, 0.05, "8-bit"],
    ["bf16", formats("4-bit", "awq"), 0.2, "4-bit"],
  ])("against %s, with %j, may repeat what their format explains", async (name, options, size, format) => {
    const golden = goldens[name];
    const result = await judge({ ...options, edit: everywhere(size) }, { golden });
    expect(result).toMatchObject({ verdict: "pass", requantized: format });
    expect(renderComparison(result)).toMatch(/loss +.-bit weights +median error.*\n +layer \d/);
    expect((await judge({ ...options, edit: everywhere(4 * size) }, { golden })).verdict).toBe("fail");
  });

  test("do not excuse a small gain that every layer shares", async () => {
    const gain = (values, row) => {
      everywhere(0.05)(values, row);
      if (row.role === "output" && row.site === "moe") values.set(values.map((value) => 1.025 * value));
    };
    const result = await judge({ ...fp8, edit: gain }, { golden: goldens.bf16 });
    expect([blamed(result), result.findings[0].message]).toEqual([
      moeBlocks(0),
      expect.stringMatching(/in most layers/),
    ]);
  });

  test("excuse nothing where the schemes are the same, unless they are declared", async () => {
    expect((await judge({ edit: everywhere(0.05) })).verdict).toBe("fail");
    expect((await judge({ edit: everywhere(0.05) }, { declare: ["8bit-weights"] })).verdict).toBe("pass");
  });
});
