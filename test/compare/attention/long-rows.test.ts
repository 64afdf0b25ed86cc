import { expect, test } from "vitest";
import { affordable, effort } from "../../../compare/attention/choose-rows.ts";
import { lookInside } from "../../../compare/attention/look.ts";
import { readCacheAlike } from "../../../compare/attention/paths.ts";
import { Side } from "../../../compare/attention/side.ts";
import { deriveLimits } from "../../../compare/judge/limits.ts";
import { tensorFromArray } from "../../../goldens/tensor/values.ts";

const [heads, length] = [4, 40];
const cases = [{ name: "a", golden: 0, candidate: 0, promptLength: length, end: Infinity }];
const positions = Array.from({ length }, (_, at) => at);

/** Every key is 1, and so is every true output. Rows before `mhaUntil` come from a prefill kernel. */
function runOf({ outputAt = () => 1, mhaUntil = 10, chunks = [length], cache = "plain" } = {}) {
  const rows = (own, shape, value) => {
    const size = shape.reduce((a, b) => a * b);
    const values = Float32Array.from(own.flatMap((position) => Array(size).fill(value(position))));
    return [{ case: 0, positions: Int32Array.from(own), tensor: tensorFromArray(values, [own.length, ...shape]) }];
  };
  const [mha, mqa] = [positions.slice(0, mhaUntil), positions.slice(mhaUntil)];
  const facts = { layer: 0, site: "attn", inside: { cache, latent: 1, softmaxScale: 1 } };
  const block = {
    facts,
    rows: {
      query: rows(mqa, [heads, 1], () => 1),
      kernelOutput: rows(mqa, [heads, 1], outputAt),
      mhaQuery: rows(mha, [heads, 1], () => 1),
      // It reads keys from before the cache rounded them.
      mhaOutput: rows(mha, [heads, 1], () => 1.04),
      valueWeights: rows([0], [heads, 1, 1], () => 1),
      kvPages: rows([0], [length, 1], () => 1),
    },
  };
  const precision = { activations: "bfloat16", weights: "8-bit", kvCache: "8-bit" };
  const manifest = { precision, blocks: [facts], cases: [{ schedule: { chunks, cached: 0 } }] };
  return { manifest, block, readBlock: async () => block };
}

const sideOf = (run, name) => new Side(run, run.block, cases, name);
const look = (golden, candidate) =>
  lookInside({ golden: sideOf(runOf(golden), "golden"), candidate: sideOf(runOf(candidate), "candidate"), cases });
const offFrom = (first) => ({ outputAt: (position) => (position >= first ? 1.025 : 1.002) });

test("a kernel that is off in all heads of a few rows is wrong, however many sound rows there are", async () => {
  const { proof, placement } = await look(offFrom(length), offFrom(37));
  expect(proof.evidence.value).toBeCloseTo(0.025, 4);
  expect(placement.sentence).toMatch(/in the kernel: it is 2.5% .* in all heads, where the golden's is 0.2% off/);
});

test("one such row is no proof, and nor are rows where the golden is as far off", async () => {
  expect((await look(offFrom(length), offFrom(39))).proof).toBeUndefined();
  expect((await look(offFrom(37), offFrom(37))).proof).toBeUndefined();
});

test("a glance takes the most suspect of the rows that are too long for it", () => {
  const side = { cost: ({ position }) => (position < 37 ? 1e7 : 1.5e8), form: () => "mqa" };
  const rows = positions.map((position) => ({ case: 0, position, blockError: Number(position === 38) }));
  const chosen = affordable({ golden: side, candidate: side, cases }, rows, effort.glance);
  expect(chosen.filter(({ position }) => position >= 37)).toMatchObject([{ position: 38 }]);
});

test.each([
  ["the same chunks and kernels", {}, true],
  ["other chunks", { chunks: [20, 20] }, false],
  ["a prefill kernel that serves more rows", { mhaUntil: 30 }, false],
  ["another kind of cache", { cache: "fp8_ds_mla" }, false],
])("whether runs read an 8-bit cache alike, with %s", async (_, port, alike) => {
  expect(await readCacheAlike(runOf(), runOf(port), cases)).toBe(alike);
});

test("an 8-bit cache widens the limit only where the runs may read it in other rows", () => {
  const sample = { summary: { typical: 0, error: 0, gain: 0 } };
  const formats = { rows: "bfloat16", kernels: "8-bit" };
  const basis = { formats, controls: [], coarseCache: true, copies: { usual: 0.0004, response: 0.09 } };
  const limit = (cacheAlike) => deriveLimits(sample, { ...basis, cacheAlike }, {}).typical;
  expect(limit(false)).toEqual({ value: 0.06, source: "2 × 3%, what an 8-bit cache may add" });
  expect(limit(true)).toEqual({ value: 2 ** -6, source: "what bfloat16 explains" });
});
