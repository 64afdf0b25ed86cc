import { openSync, readFileSync, truncateSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { compare, verify } from "../../../api/index.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { bankFill } from "../../../goldens/run/fill.ts";
import { tensorFromArray } from "../../../goldens/tensor/values.ts";
import { scratch } from "../../support/folders.ts";
import { normals, scaleRows, writeRun } from "../../support/runs.ts";
import { blamed } from "../../support/sweep/run.ts";

let golden: string;
const port = (options = {}) => writeRun(scratch(), { seed: 1, noise: 0.003, ...options });
const judge = async (options, rest = {}) => compare({ golden, candidate: await port(options), ...rest });
const inBlock = (layer, site, change) => (values, row) =>
  row.layer === layer && row.site === site && row.role === "output" && change(values, row);
const noisy = (size) => (values, row) => {
  const error = normals("fault", row.layer, row.name, row.position);
  values.set(values.map((value) => value + size * error()));
};
const eightBit = { precision: { activations: "bfloat16", weights: "8-bit", kvCache: "8-bit" } };

beforeAll(async () => {
  golden = await writeRun(scratch());
});

describe("healthy ports", () => {
  test("pass at any noise that bfloat16 explains", () =>
    fc.assert(
      fc.asyncProperty(
        fc.integer({ min: 1, max: 1e6 }),
        fc.double({ min: 0, max: 0.012, noNaN: true }),
        async (seed, noise) => {
          expect((await judge({ seed, noise })).findings).toEqual([]);
        },
      ),
      { seed: 1, numRuns: 12 },
    ));

  test("with no copies are inconclusive at 8-bit noise where 8-bit kernels may have run", async () => {
    expect(await judge({ noise: 0.05, manifest: eightBit })).toMatchObject({
      verdict: "inconclusive",
      next: [expect.stringContaining("goldens capture")],
    });
    expect((await judge({ noise: 0.05 })).verdict).toBe("fail");
    expect((await judge({ noise: 0.05, manifest: { precision: undefined } })).verdict).toBe("inconclusive");
  });

  test("may show an 8-bit cache in decode rows alone, if every layer does", async () => {
    const inDecode = (size, where = () => true) => ({
      edit: (values, row) =>
        row.site === "attn" && row.role === "output" && row.decode && where(row) && noisy(size)(values, row),
      manifest: { precision: { activations: "bfloat16", weights: "bfloat16", kvCache: "8-bit" } },
    });
    expect((await judge(inDecode(0.035))).verdict).toBe("inconclusive");
    expect(blamed(await judge(inDecode(0.035, ({ layer }) => layer === 2)))).toEqual(["layer 2 attn"]);
    expect((await judge(inDecode(0.1))).verdict).toBe("fail");
    expect((await judge({ ...inDecode(0.035), manifest: {} })).verdict).toBe("fail");
  });

  test.each([
    [0.003, 0.08, {}, "pass"],
    [0.05, 0.6, eightBit, "inconclusive"],
  ])(
    "at %f noise may have one attention row %f off in one layer, but not in all",
    async (noise, size, manifest, healthy) => {
      const oneRow = (where) => (values, row) =>
        row.site === "attn" && row.role === "output" && row.position === 99 && where(row) && noisy(size)(values, row);
      const [rare, common] = [({ layer }) => layer === 2, () => true].map((where) => ({
        noise,
        manifest,
        edit: oneRow(where),
      }));
      for (const layers of [undefined, [2]]) {
        const verdicts = [await judge(rare, { layers }), await judge(common, { layers })];
        expect(verdicts.map(({ verdict }) => verdict)).toEqual([healthy, "fail"]);
      }
    },
  );

  test("may have one bad rounding in a few attention rows with one query, but not in other rows or in many", async () => {
    const shape = { layers: 1, lengths: [1200] };
    const long = await writeRun(scratch(), shape);
    const fill = bankFill({ promptIds: Array.from({ length: 1200 }, (_, at) => (at * 7 + 1200) % 200) }, 1200, 24);
    const withQuery = (query, rows) => [...fill.keys()].filter((at) => fill[at] === query).slice(-rows);
    const verdict = async (positions, size = 0.06) => {
      const edit = inBlock(0, "attn", (values, row) => positions.includes(row.position) && noisy(size)(values, row));
      return (await judge({ ...shape, edit }, { golden: long })).verdict;
    };
    expect(await verdict(withQuery(5, 4))).toBe("pass");
    expect(await verdict(withQuery(5, 4), 0.2)).toBe("fail");
    expect(await verdict(withQuery(5, 8))).toBe("fail");
    expect(await verdict([...withQuery(5, 2), ...withQuery(6, 1)])).toBe("fail");
    expect(await verdict([...withQuery(5, 3), ...withQuery(6, 3)])).toBe("fail");
  });

  test("may flip a route at a near-tie, but not far from one", async () => {
    const flip = inBlock(2, "moe", (values, { experts }) => {
      if (experts[0] !== 3 || experts[1] !== 4) return;
      experts[1] = 7;
      values.reverse();
    });
    const nearTies = await writeRun(scratch(), { margin: 0 });
    const tied = await judge({ edit: flip }, { golden: nearTies });
    expect(tied.verdict).toBe("pass");
    expect(tied.blocks.find(({ layer, site }) => layer === 2 && site === "moe").output.setAside).toBeGreaterThan(0);
    expect((await judge({ edit: flip })).findings[0]).toMatchObject({
      place: "layer 2 moe",
      patterns: expect.arrayContaining(["routing"]),
    });
  });

  test("may not flip every decode row, however near to a tie", async () => {
    const edit = inBlock(2, "moe", (values, { experts, decode }) => {
      if (!decode) return;
      experts[1] = [0, 1, 2].find((expert) => !experts.includes(expert));
      values.reverse();
    });
    const { findings } = await judge({ edit }, { golden: await writeRun(scratch(), { margin: 0 }) });
    expect(findings).toMatchObject([{ place: "layer 2 moe", patterns: ["routing", "phase"] }]);
  });

  test("may flip a near-tie unseen, where a kernel hides its routing", async () => {
    const edit = inBlock(2, "moe", (values, { experts }) => experts[0] === 3 && experts[1] === 4 && values.reverse());
    const facts = ({ site }) => (site === "moe" ? { routing: "recomputed" } : {});
    expect((await judge({ edit, facts }, { golden: await writeRun(scratch(), { margin: 0 }) })).verdict).toBe("pass");
    expect((await judge({ edit, facts })).verdict).toBe("fail");
  });
});

describe("a fault is named by what it looks like", () => {
  test.each([
    ["a gain of 1.012 in every row", scaleRows(3, "attn", 1.012)],
    ["a gain of -1.00 in every row", scaleRows(3, "attn", -1)],
    ["zeros in rows from position 64 on", scaleRows(3, "attn", 0, ({ position }) => position >= 64)],
    ["a gain of 1.20 in rows routed to expert 6", scaleRows(3, "moe", 1.2, ({ experts }) => experts.includes(6))],
    [
      "in rows routed to experts 1, 6",
      scaleRows(3, "moe", 1.2, ({ experts }) => experts.includes(6) || experts.includes(1)),
    ],
    ["in every 24th position, at offset 5", scaleRows(3, "attn", 2, ({ position }) => position % 24 === 5)],
    ["in decode rows only", scaleRows(3, "moe", 1.05, ({ decode }) => decode)],
    ["in prefill rows only", scaleRows(3, "attn", 1.5, ({ decode }) => !decode)],
    ["in positions 64 to 79", scaleRows(3, "attn", 1.1, ({ position }) => position >= 64 && position < 80)],
    ['in case "case-0" only', scaleRows(3, "attn", 1.1, ({ name }) => name === "case-0")],
    ['in one row (position 99 of case "case-1")', scaleRows(3, "attn", 1.1, ({ position }) => position === 99)],
    [
      'NaN or infinity in rows from position 70 on (87 rows), first at position 70 of case "case-1"',
      scaleRows(3, "attn", Number.NaN, ({ position }) => position >= 70),
    ],
    ["an error in columns 16-23", inBlock(3, "attn", (values) => values.fill(0, 16, 24))],
    ["permuted columns", inBlock(3, "attn", (values) => values.reverse())],
    ["lost precision", inBlock(3, "attn", (values) => values.set(values.map((value) => Math.round(value * 8) / 8)))],
    ["an error in every row", inBlock(3, "attn", noisy(0.05))],
  ])("%s", async (sentence, edit) => {
    const { findings, origin } = await judge({ edit });
    expect(findings.map(({ message }) => message)).toEqual([expect.stringContaining(sentence)]);
    expect(origin.layer).toBe(3);
  });

  test("whatever its size and shape, a fault is blamed on its own block or on none", async () => {
    const small = { layers: 2, lengths: [3, 40] };
    const sound = await writeRun(scratch(), small);
    const factor = fc.oneof(
      fc.constantFrom(0, -1, 1e30, Number.NaN, Infinity),
      fc.double({ min: 0.9, max: 1.1, noNaN: true }),
    );
    const check = async (site, by, period, from, size) => {
      const hit = ({ position }) => position >= from && position % period === 0;
      const edit = (values, row) => {
        scaleRows(1, site, by, hit)(values, row);
        inBlock(1, site, (own) => hit(row) && noisy(size)(own, row))(values, row);
      };
      const result = await judge({ ...small, edit }, { golden: sound });
      expect(blamed(result).filter((place) => place !== `layer 1 ${site}`)).toEqual([]);
      expect(result.findings.map(({ message }) => message).join()).not.toMatch(/undefined|gain of (about )?NaN/);
    };
    const sizes = fc.constantFrom(0, 0.01, 0.02, 0.05, 1);
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom("attn", "moe"),
        factor,
        fc.integer({ min: 1, max: 9 }),
        fc.nat(46),
        sizes,
        check,
      ),
      { seed: 1, numRuns: 80 },
    );
  });

  test("among 8-bit noise, by being unlike its peers, whether or not one layer is asked for", async () => {
    const options = { noise: 0.02, manifest: eightBit, edit: inBlock(3, "attn", noisy(0.09)) };
    for (const layers of [undefined, [3]]) {
      const { findings } = await judge(options, { layers });
      expect(findings.filter(({ verdict }) => verdict === "fail")).toMatchObject([
        { place: "layer 3 attn", evidence: { limit: { source: expect.stringContaining("nearby layers") } } },
      ]);
    }
  });
});

test.each([3, 7, 24, 100])("every %dth of 3,000 rows a little off fails, and is named", async (period) => {
  const shape = { layers: 1, lengths: [3000] };
  const edit = inBlock(0, "attn", (values, row) => row.position % period === 1 && noisy(0.032)(values, row));
  const { findings } = await compare({
    golden: await writeRun(scratch(), shape),
    candidate: await port({ ...shape, edit }),
  });
  expect(findings).toMatchObject([{ verdict: "fail", patterns: ["period"] }]);
});

test("a router that sends most rows of one chunk elsewhere fails, although each is near a tie", async () => {
  const shape = { layers: 1, lengths: [600], margin: 0.01 };
  const edit = inBlock(0, "moe", (values, row) => {
    if (row.position < 256 || row.position >= 320) return;
    noisy(0.6)(values, row);
    row.experts[1] = (row.experts[1] + 1) % 8 === row.experts[0] ? (row.experts[1] + 2) % 8 : (row.experts[1] + 1) % 8;
  });
  const result = await compare({ golden: await writeRun(scratch(), shape), candidate: await port({ ...shape, edit }) });
  expect(result.findings).toMatchObject([{ verdict: "fail", message: expect.stringMatching(/^routing differs/) }]);
});

test("a block is called the first that is wrong only where all earlier layers were compared", async () => {
  const summary = async (layers) => (await judge({ edit: scaleRows(3, "moe", 1.1) }, { layers })).summary;
  expect(await summary([0, 1, 2, 3])).toBe("layer 3 moe is the first block that is wrong by itself");
  expect(await summary([0, 3])).toBe("layer 3 moe is wrong by itself (not all earlier layers were compared)");
});

describe("what arrives at a block", () => {
  test("is blamed alone where one norm is wrong", async () => {
    const result = await judge({ edit: scaleRows(2, "moe", 1.02, undefined, "arrival") }, { layers: [2] });
    expect(result.origin).toEqual({ layer: 2, site: "moe", part: "input" });
    expect(result.summary).toMatch(/already wrong/);
  });

  test("is folded where the residual stream carries an error on", async () => {
    const result = await judge({
      edit: (values, row) => row.role === "arrival" && row.layer >= 3 && noisy(0.2)(values, row),
    });
    expect(blamed(result)).toEqual(["the input of layer 3 attn"]);
    expect(result.blocks.filter(({ status }) => status === "inherits")).toHaveLength(5);
  });
});

describe("limits", () => {
  test("are not raised by the fault itself, however few the rows", async () => {
    const file = async (noise) => {
      const [value, error, path] = [normals("row"), normals("error"), join(scratch(), "row.npy")];
      await writeTensorFile(
        path,
        new Map([["row", tensorFromArray(Float32Array.from({ length: 4096 }, () => value() + noise * error()))]]),
      );
      return path;
    };
    const verdicts = [0.004, 0.05, 0.2].map(
      async (noise) => (await compare({ golden: await file(0), candidate: await file(noise) })).verdict,
    );
    expect(await Promise.all(verdicts)).toEqual(["pass", "inconclusive", "fail"]);
    expect(blamed(await judge({ edit: inBlock(3, "moe", noisy(0.021)) }))).toEqual(["layer 3 moe"]);
  });

  test("hold when the runs are given the wrong way round", async () => {
    const result = await compare({ golden: await port({ edit: scaleRows(3, "moe", 1.1) }), candidate: golden });
    expect([result.golden.location, result.findings[0].message, result.notes[0]]).toEqual([
      golden,
      expect.stringContaining("gain of 1.1"),
      expect.stringContaining("changed places"),
    ]);
  });

  test("widen with a healthy control, and say so", async () => {
    const candidate = await port({ noise: 0.022 });
    expect((await compare({ golden, candidate })).verdict).toBe("fail");
    const result = await compare({ golden, candidate, controls: [await port({ seed: 2, noise: 0.01 })] });
    expect([result.verdict, result.blocks[0].output.limit.source]).toEqual([
      "pass",
      expect.stringContaining("from 1 control"),
    ]);
  });

  test("never widen with a faulty control", async () => {
    const edit = inBlock(3, "attn", noisy(0.05));
    const result = await judge({ edit }, { controls: [await port({ seed: 2, edit })] });
    expect([result.verdict, result.notes]).toEqual([
      "fail",
      [expect.stringMatching(/disagrees with itself.*attn of layer 3/)],
    ]);
  });

  test("give way to --exact and to a tolerance", async () => {
    expect((await judge({ noise: 1e-6 }, { exact: true })).verdict).toBe("fail");
    expect((await judge({ noise: 0 }, { exact: true })).verdict).toBe("pass");
    expect((await judge({}, { tolerances: { error: 0.001 } })).verdict).toBe("fail");
    expect((await judge({ edit: scaleRows(3, "moe", 1.05) }, { tolerances: { error: 0.06 } })).verdict).toBe("pass");
  });
});

describe("too little evidence is never a pass", () => {
  test.each([
    ["it lacks attn of layer 5 and moe of layer 5", { layers: 5 }],
    ["it lacks 1 case", { lengths: [40] }],
    ["partial", { manifest: { partial: { case: "long", reason: "killed" } } }],
    ["not a replay of this golden", { facts: () => ({ bank: "another" }) }],
  ])("%s", async (summary, options) => {
    expect(await judge(options)).toMatchObject({ verdict: "inconclusive", summary: expect.stringContaining(summary) });
  });

  test.each([
    ["all zeros", 0],
    ["the golden itself holds NaN", Number.NaN],
  ])("%s", async (summary, factor) => {
    const edit = scaleRows(1, "attn", factor);
    const result = await judge({ edit }, { golden: await writeRun(scratch(), { edit }) });
    expect(result).toMatchObject({ verdict: "inconclusive", summary: expect.stringContaining(summary) });
  });

  test("a difference where the golden is suspect is only a doubt", async () => {
    const suspect = await writeRun(scratch(), {
      facts: ({ layer }) => (layer === 3 ? { suspect: "stale indices" } : {}),
    });
    expect((await judge({ edit: scaleRows(3, "attn", 2) }, { golden: suspect })).summary).toMatch(
      /golden is suspect here: stale indices/,
    );
  });

  test("other prompts and other layers cannot be compared", async () => {
    await expect(judge({ lengths: [41] })).rejects.toThrow(/share no prompt/);
    await expect(judge({}, { layers: [80] })).rejects.toThrow(/layer 80 is not in .* \(it has layers 0-5\)/);
  });
});

describe("a damaged run", () => {
  test("is not taken for a faulty kernel", async () => {
    const candidate = await port();
    const path = join(candidate, "layer-002.safetensors");
    writeSync(openSync(path, "r+"), Buffer.alloc(64, 0x7e), 0, 64, 60_000);
    await expect(compare({ golden, candidate })).rejects.toThrow(
      /layer-002.safetensors does not match its checksum, in attn\/output/,
    );
    await expect(verify({ run: candidate })).rejects.toThrow(/attn\/output/);
    truncateSync(path, 1000);
    await expect(compare({ golden, candidate })).rejects.toThrow(/has 1000 bytes where its manifest says/);
    expect((await compare({ golden, candidate, layers: [3] })).verdict).toBe("pass");
  });

  test("from a later release asks for an upgrade", async () => {
    const manifest = join(await port(), "manifest.json");
    writeFileSync(manifest, readFileSync(manifest, "utf8").replace(/"format": \d/, '"format": 99'));
    await expect(compare({ golden, candidate: manifest })).rejects.toThrow(/format 99.*Upgrade/);
  });
});
