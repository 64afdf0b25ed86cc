import fc from "fast-check";
import { expect, test } from "vitest";
import { sendBanks } from "../../../capture/passes/pinned.ts";
import { steadyAddends } from "../../../capture/plan/addends.ts";
import { planReplay } from "../../../capture/replay.ts";
import { openStoredRun } from "../../../goldens/run-folder/open.ts";
import { readValues, tensorFromArray } from "../../../goldens/tensor/values.ts";
import { packageFile } from "../../../harness/package.ts";

const seeded = { seed: 1, numRuns: 200 };

function toBfloat(value) {
  const [bits] = new Uint32Array(Float32Array.of(value).buffer);
  return new Float32Array(Uint32Array.of((bits + 0x7fff + ((bits >>> 16) & 1)) & 0xffff0000).buffer)[0];
}

/** What one value of the stream gets from each block. */
async function addendsOf(outputs) {
  const [next, addends] = [steadyAddends(), []];
  for (const output of outputs)
    addends.push(...(await readValues(await next(tensorFromArray(Float32Array.of(output))))));
  return addends;
}

/** The furthest that a bfloat16 stream gets from the exact one, relative to the sizes of its two parts. */
function worstError(embedding, addends) {
  let [rounded, sum, worst] = [embedding, 0, 0];
  for (const addend of addends) {
    [rounded, sum] = [toBfloat(rounded + addend), sum + addend];
    worst = Math.max(worst, Math.abs(rounded - embedding - sum) / (Math.abs(embedding) + Math.abs(sum)));
  }
  return worst;
}

/** Outputs from 0.004 to 250, for up to 78 layers. */
const output = fc
  .tuple(fc.constantFrom(-1, 1), fc.integer({ min: -800, max: 800 }))
  .map(([sign, exponent]) => toBfloat(sign * 2 ** (exponent / 100)));
const outputs = fc.array(output, { minLength: 1, maxLength: 156, size: "max" });

test("an outlier channel that a later block cancels keeps none of its rounding", async () => {
  const real = [17.5, 0.31, 0.29, 0.3, 0.31, 0.3, -18].map(toBfloat);
  expect(worstError(toBfloat(0.05), real)).toBeGreaterThan(0.2);
  expect(worstError(toBfloat(0.05), await addendsOf(real))).toBeLessThan(2 ** -8);
});

test("at any depth, the stream is within two steps of bfloat16", async () => {
  const check = async (real, share) => {
    const embedding = toBfloat((share / 100) * real[0]);
    expect(worstError(embedding, await addendsOf(real))).toBeLessThan(2 ** -6);
  };
  await fc.assert(fc.asyncProperty(outputs, fc.integer({ min: -100, max: 100 }), check), seeded);
});

test("no addend is smaller than the real output, so a lost one shows no less", async () => {
  const check = async (real) => {
    const addends = await addendsOf(real);
    expect(real.filter((value, at) => !(Math.abs(addends[at]) >= Math.abs(value)))).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(outputs, check), seeded);
});

test("a value that is not finite does not spread to later blocks", async () => {
  expect(await addendsOf([0, Number.NaN, -Infinity, 1])).toEqual([0, Number.NaN, -Infinity, 1]);
});

test("the addends are part of the stored format", async () => {
  expect(await addendsOf([0.1, 3.3, -0.001, -3, 20, -60])).toMatchInlineSnapshot(`
    [
      0.1005859375,
      3.3125,
      -0.03125,
      3,
      20,
      -60,
    ]
  `);
});

async function banksSent(golden) {
  const sent = [];
  for await (const { request } of sendBanks((await planReplay({ golden, taps: {} })).pins)) sent.push(request.banks);
  return sent;
}

test.each(["test/goldens/run-folder/format-1/golden", "examples/runs/golden"])(
  "a replay of %s gets addends only if its manifest says so",
  async (path) => {
    const golden = await openStoredRun(packageFile(path));
    const plain = await banksSent(golden);
    expect(new Set(plain.flatMap(Object.keys))).toEqual(new Set(["input", "output"]));
    for (const facts of golden.manifest.blocks) facts.steadyAddends = true;
    const steady = await banksSent(golden);
    expect(steady.map(({ addends }) => addends.shape)).toEqual(plain.map((banks) => banks.output.shape));
    // Sketches are in units of the real rows.
    expect(Buffer.compare(steady.at(-1).output.data, plain.at(-1).output.data)).toBe(0);
  },
);
