import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compare, renderComparison } from "../../../api/index.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { tensorFromArray } from "../../../goldens/tensor/values.ts";
import { ints, range, rowsOf } from "../../goldens/dumps/dumps.ts";
import { scratch } from "../../support/folders.ts";
import { normals } from "../../support/runs.ts";

const positions = range(0, 300);

/**
 * One prefill of six layers. `scale(key, row)` multiplies a row, and `noise(key, row)` is its relative error. Rows
 * that `reroute(row)` accepts get another expert, and so another weight unless `tied`, and another output.
 */
async function writeLayers({ seed = 0, scale = () => 1, noise = () => 0, reroute = () => false, tied = false } = {}) {
  const folder = scratch();
  const error = normals("error", seed);
  for (const layer of range(0, 6))
    for (const site of ["attn", "moe"]) {
      const rowAt = (position) => ({ layer, site, position });
      const moved = (position) => site === "moe" && reroute(rowAt(position));
      const rows = (key) => {
        const values = positions.map((at) => normals(key, layer, site, at, key === "out" && moved(at) ? 1 : 0));
        return rowsOf(
          positions,
          [64],
          (at) => scale(key, rowAt(at)) * (values[at]() + noise(key, rowAt(at)) * error()),
        );
      };
      const weight = (at, slot) => (0.5 + (slot && moved(at) && !tied ? 0.1 : 0)) * scale("weights", rowAt(at));
      const routing = site === "moe" && {
        topk_ids: rowsOf(positions, [2], (at, slot) => (at + slot * (moved(at) ? 2 : 1)) % 8, Int32Array),
        topk_weights: rowsOf(positions, [2], weight),
      };
      const tensors = { x: rows("x"), positions: ints(positions), out: rows("out"), ...routing };
      await writeTensorFile(join(folder, `${site}_layer${layer}_call0.pt`), new Map(Object.entries(tensors)));
    }
  return folder;
}

const golden = writeLayers();
const judge = async (port, rest = {}) =>
  compare({ golden: await golden, candidate: await writeLayers({ seed: 1, ...port }), ...rest });
const is = (row, layer, site) => row.layer === layer && row.site === site;
const pinned =
  (extra = () => 0) =>
  (key, row) =>
    key === "out" ? extra(row) || 0.004 : 0;

describe("free-running dumps", () => {
  const drift = () => 0.005;

  test.each([1.05, 0.95, 1.02])(
    "a norm's gain of %f is not blamed on the gated block that squares it",
    async (gain) => {
      const scale = (key, row) => (is(row, 3, "moe") ? ({ x: gain, out: gain ** 2 }[key] ?? 1) : 1);
      const { origin, findings } = await judge({ noise: drift, scale });
      expect(origin).toEqual({ layer: 3, site: "moe", part: "input" });
      expect(findings.map(({ message }) => message)).toEqual([`a gain of ${gain.toFixed(3)} in its rows`]);
    },
  );

  test("a jump in the input's error is named, and no gain is said to be caught", async () => {
    const result = await judge({ noise: (_, row) => (is(row, 4, "attn") ? 0.1 : drift()) });
    expect(result.summary).toMatch(/jumps from 0.5\d% to 10% at the input of layer 4 attn$/);
    expect(result.coverage.smallestGain).toBeUndefined();
  });

  test("an error that nearby layers rule out as 8-bit noise fails, and one that they share does not", async () => {
    const noise = (where) => (key, row) => (key === "out" && where(row) ? 0.08 : drift());
    expect((await judge({ noise: noise((row) => is(row, 2, "moe")) })).origin).toMatchObject({ layer: 2, site: "moe" });
    expect((await judge({ noise: noise(() => true) })).verdict).toBe("inconclusive");
  });

  test("one layer alone is judged as in the whole", async () => {
    const noise = (key, row) => (key === "out" && is(row, 2, "moe") ? 0.08 : 0.008);
    for (const layers of [undefined, [2]]) expect((await judge({ noise }, { layers })).verdict).toBe("fail");
  });

  test("a row whose input is far off proves nothing", async () => {
    const noise = (key, row) => (is(row, 2, "moe") && row.position === 9 ? { x: 0.1, out: 4 }[key] : drift());
    expect((await judge({ noise })).verdict).toBe("inconclusive");
  });
});

describe("attention's tail", () => {
  const inRows = (size, ...rows) => pinned((row) => is(row, 2, "attn") && rows.includes(row.position) && size);

  test.each([
    ["one row a little beyond the others passes", { noise: inRows(0.08, 77) }, "pass"],
    ["one row far beyond them fails", { noise: inRows(0.25, 77) }, "fail"],
    ["several such rows fail", { noise: inRows(0.08, 13, 77, 150, 201) }, "fail"],
    [
      "a scaled row fails",
      { noise: pinned(), scale: (key, row) => (key === "out" && is(row, 2, "attn") && row.position === 77 ? 1.08 : 1) },
      "fail",
    ],
    ["an MoE block has none", { noise: pinned((row) => is(row, 2, "moe") && row.position === 77 && 0.08) }, "fail"],
  ])("%s", async (_, port, verdict) => expect((await judge(port)).verdict).toBe(verdict));

  test("rows that are otherwise identical have no tail", async () => {
    const noise = (key, row) => (key === "out" && is(row, 2, "attn") && row.position === 77 ? 0.08 : 0);
    expect((await judge({ noise })).verdict).toBe("fail");
  });

  test("a control's tail is not multiplied twice, and its wild rows widen nothing", async () => {
    const wild = pinned((row) => row.site === "attn" && row.position === 200 + 7 * row.layer && 1.2);
    for (const noise of [inRows(0.033, 77), wild]) {
      const controls = [await writeLayers({ seed: 2, noise })];
      expect((await judge({ noise: inRows(0.27, 78) }, { controls })).verdict).toBe("fail");
    }
  });

  test("a rare row that passes is named", async () => {
    expect((await judge({ noise: inRows(0.08, 77) })).coverage.gaps.join()).toMatch(
      /single rows in attn of layer 2, up to [\d.]+% off/,
    );
  });

  test("wild rows at other positions in each layer may be swapped picks, and at one position are not", async () => {
    const wildAt = (place) => ({ noise: pinned((row) => row.site === "attn" && row.position === place(row) && 1.2) });
    expect(await judge(wildAt(({ layer }) => 200 + 7 * layer))).toMatchObject({
      verdict: "inconclusive",
      summary: expect.stringContaining("the files hold no selection"),
    });
    expect((await judge(wildAt(() => 200))).origin).toMatchObject({ layer: 0, site: "attn" });
  });

  test.each([
    ["an error in MoE", { noise: pinned(({ site, position }) => site === "moe" && position === 64 && 0.15) }, "moe"],
    [
      "a gain in attention",
      { noise: pinned(), scale: (key, row) => (key === "out" && row.site === "attn" && row.position === 64 ? 1.2 : 1) },
      "attn",
    ],
  ])("%s at one position of every layer is no 8-bit noise", async (_, port, site) => {
    expect((await judge(port)).origin).toMatchObject({ layer: 0, site });
  });

  test("one position that is off in every layer is no tail", async () => {
    const noise = pinned(({ site, position }) => site === "attn" && position === 64 && 0.25);
    expect(await judge({ noise })).toMatchObject({
      origin: { layer: 0, site: "attn" },
      causes: [{ message: expect.stringContaining("an error in one row (position 64 ") }],
    });
  });
});

test("an error that only 8-bit kernels excuse never passes, and a later failure names it", async () => {
  const late = ({ site, position }) => site === "attn" && (position >= 200 ? 0.028 : 0.011);
  expect(await judge({ noise: pinned(late) })).toMatchObject({
    verdict: "inconclusive",
    summary: expect.stringContaining("from position 200 on"),
  });
  const failed = await judge({ noise: pinned((row) => (is(row, 1, "moe") ? 0.5 : late(row))) });
  expect(renderComparison(failed)).toContain("before it, attn of layers 0-1 also differ");
});

test("a timing and the order of a row's picks are no difference", async () => {
  const write = async (milliseconds, slots) => {
    const folder = scratch();
    const rows = (key) => rowsOf(positions, [64], normals(key));
    const tensors = {
      ...{ x: rows("x"), out: rows("out"), positions: ints(positions) },
      topk_ids: rowsOf(positions, [2], (at, slot) => (at + slots[slot]) % 8, Int32Array),
      topk_weights: rowsOf(positions, [2], (_, slot) => [0.7, 0.3][slots[slot]]),
      elapsed_ms: tensorFromArray(Float32Array.of(milliseconds), []),
    };
    await writeTensorFile(join(folder, "moe_layer0_call0.pt"), new Map(Object.entries(tensors)));
    return folder;
  };
  const { verdict } = await compare({ golden: await write(1.5, [0, 1]), candidate: await write(4, [1, 0]) });
  expect(verdict).toBe("pass");
});

test("the noise of nearby layers raises no limit", async () => {
  const limitsAmid = async (size) => {
    const { blocks } = await judge({ noise: pinned(({ layer }) => layer !== 2 && size) });
    return blocks.filter(({ layer }) => layer === 2).map(({ output }) => [output.limit, output.rowLimit]);
  };
  expect(await limitsAmid(0.05)).toEqual(await limitsAmid(0.004));
});

test("a control with 8-bit noise does not pass three times as much", async () => {
  const controls = [await writeLayers({ seed: 2, noise: pinned(() => 0.06) })];
  const verdictAt = async (size) => (await judge({ noise: pinned(() => size) }, { controls })).verdict;
  expect([await verdictAt(0.09), await verdictAt(0.16)]).toEqual(["pass", "fail"]);
});

describe("rows go to another expert", () => {
  const some = ({ position }) => position % 15 === 0;
  const inLayer3 = (row) => row.layer === 3 && some(row);
  const rounded = (key, { position }) => (key === "weights" ? 1 + 0.002 * Math.sin(position) : 1);

  test.each([
    ["in one layer, though the scores agree", { reroute: inLayer3 }, "fail"],
    ["in every layer, though the scores agree", { reroute: some }, "inconclusive"],
    ["in one layer alone, however the scores are rounded", { reroute: inLayer3, scale: rounded }, "fail"],
    [
      "in one row, though the scores agree",
      { reroute: (row) => row.layer === 3 && row.position === 9 },
      "inconclusive",
    ],
    ["at exact ties", { reroute: some, tied: true }, "pass"],
    ["where the scores are rounded otherwise", { reroute: some, scale: rounded }, "pass"],
  ])("%s", async (_, port, verdict) => {
    const result = await judge({ noise: pinned(), ...port });
    expect(result.verdict).toBe(verdict);
    expect(result.coverage.gaps.join().includes("taken for near-ties")).toBe(verdict === "pass");
  });

  test("more than near-ties usually move do not pass because every layer has them, but with a control", async () => {
    const port = { noise: pinned(), scale: rounded, reroute: ({ position }) => position % 5 === 0 };
    expect((await judge(port)).summary).toMatch(/^layer 0 moe: routing differs .* only a control shows/);
    expect((await judge(port, { controls: [await writeLayers({ seed: 2, ...port })] })).verdict).toBe("pass");
  });
});
