import fc from "fast-check";
import { expect, test } from "vitest";
import { measureRows } from "../../../compare/kernel/measure-rows.ts";
import { dtypeBytes } from "../../../goldens/tensor/dtype.ts";
import { tensorFromBytes } from "../../../goldens/tensor/tensor.ts";
import { tensorFromArray } from "../../../goldens/tensor/values.ts";
import { expectSums, referenceSums } from "./reference.ts";

const dtypes = Object.keys(dtypeBytes);
const simdDtypes = ["F32", "F16", "BF16", "F8_E4M3", "F8_E5M2"];

/** Bit patterns: the top byte picks zeros, subnormals, tiny, ordinary, huge or non-finite values, of either sign. */
function code(dtype) {
  const top = fc.constantFrom(0, 0x80, 0x01, 0x1a, 0x20, 0x3b, 0x3f, 0xbf, 0x40, 0x5f, 0x7b, 0x7c, 0x7e, 0x7f, 0xff);
  const rest = fc.oneof(fc.constantFrom(0, 0, 1, 0x80, 0xf0), fc.nat(255));
  const size = dtypeBytes[dtype];
  const patterned = fc.tuple(fc.boolean(), fc.array(rest, { minLength: size, maxLength: size }), top);
  return patterned.map(([round, bytes, last]) =>
    bytes.map((byte, at) => (at === size - 1 ? last : round && at < size - 2 ? 0 : byte)),
  );
}

/** A few codes repeated, so that whole rows are tiny or huge, then a few single codes planted among them. */
function side(dtype) {
  const planted = fc.array(fc.tuple(fc.nat(), code(dtype)), { maxLength: 3 });
  return fc.record({ pattern: fc.array(code(dtype), { minLength: 1, maxLength: 3 }), planted });
}

function build(dtype, shape, pattern, planted) {
  const count = shape[0] * shape[1];
  const bytes = Buffer.alloc(count * dtypeBytes[dtype], Buffer.from(pattern.flat()));
  for (const [at, value] of planted) bytes.set(value, (at % count) * value.length);
  return tensorFromBytes(dtype, shape, bytes);
}

async function agreesWithFloat64(goldenDtype, candidateDtype, numRuns) {
  const width = fc.oneof(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1000, max: 2100 }));
  const mask = fc.uint8Array({ minLength: 1, maxLength: 4, max: 1 });
  const inputs = [width, mask, side(goldenDtype), side(candidateDtype), fc.boolean()];
  const property = fc.asyncProperty(...inputs, async (columns, columnRows, g, c, nearlyEqual) => {
    const shape = [columnRows.length, columns];
    const golden = build(goldenDtype, shape, g.pattern, g.planted);
    const candidate =
      nearlyEqual && goldenDtype === candidateDtype
        ? build(goldenDtype, shape, g.pattern, [...g.planted, ...c.planted])
        : build(candidateDtype, shape, c.pattern, c.planted);
    const pairs = [{ golden, candidate }];
    expectSums(await measureRows(pairs, { columnRows }), await referenceSums(pairs, columnRows));
  });
  await fc.assert(property, { seed: 7, numRuns });
}

test.each([...simdDtypes, "F64"])("%s agrees with float64 arithmetic", (dtype) => agreesWithFloat64(dtype, dtype, 500));

test.each(dtypes)("%s agrees with float64 arithmetic against every other dtype", async (golden) => {
  for (const candidate of dtypes)
    if (candidate !== golden || dtypeBytes[golden] < 8) await agreesWithFloat64(golden, candidate, 12);
});

test.each(simdDtypes.slice(1))("every %s code has its value", async (dtype) => {
  const codes = dtypeBytes[dtype] === 1 ? new Uint8Array(2 ** 8) : new Uint16Array(2 ** 16);
  const golden = tensorFromBytes(dtype, [codes.length], new Uint8Array(codes.map((_, at) => at).buffer));
  const pairs = [{ golden, candidate: tensorFromArray(new Float32Array(codes.length).fill(1)) }];
  const { golden: squares, difference, nonFinite } = await measureRows(pairs);
  const expected = await referenceSums(pairs);
  expect([squares, difference, nonFinite].map((sums) => sums.join())).toEqual(
    [expected.golden, expected.difference, expected.nonFinite].map((sums) => sums.join()),
  );
});

test("zeros of either sign are equal, and one subnormal step is not", async () => {
  const row = (last) => tensorFromArray(new Float32Array(16).fill(1).fill(last, 15), [1, 16]);
  const { difference } = await measureRows([
    { golden: row(0), candidate: row(-0) },
    { golden: row(0), candidate: row(2 ** -149) },
  ]);
  expect([...difference]).toEqual([0, 2 ** -298]);
});

test("long integers are subtracted exactly", async () => {
  const pair = (Type, golden, candidate) => ({
    golden: tensorFromArray(Type.of(golden)),
    candidate: tensorFromArray(Type.of(candidate)),
  });
  const sums = await measureRows([
    pair(BigInt64Array, 2n ** 62n + 3n, 2n ** 62n),
    pair(BigInt64Array, -(2n ** 63n), 2n ** 63n - 1n),
    pair(BigInt64Array, -5n, -5n),
    pair(BigUint64Array, 2n ** 63n - 1n, 2n ** 63n + 1n),
  ]);
  expect([...sums.difference]).toEqual([9, 2 ** 128, 0, 4]);
  expect([...sums.golden]).toEqual([2 ** 124, 2 ** 126, 25, 2 ** 126]);
});

test.each(["F16", "F64"])(
  "F16 sketches against %s ones give a row's length, and estimate its difference",
  async (dtype) => {
    // 1, 2, 0.5, the clamp at 65504, and NaN.
    const half = { 1: 0x3c00, 2: 0x4000, 0.5: 0x3800, 65504: 0x7bff, NaN: 0x7e00 };
    const sketches = (rows, type) => {
      // Rows of three values lie across the kernel's pieces.
      const values = Array(8000).fill(rows.flat()).flat();
      const array = type === "F64" ? Float64Array.from(values) : Uint16Array.from(values, (value) => half[value]);
      return { ...tensorFromArray(array, [values.length / 3, 3]), dtype: type };
    };
    const golden = sketches(
      [
        [2, 1, 1],
        [1, 1, 1],
        [1, 1, 1],
        [65504, 1, 1],
      ],
      "F16",
    );
    const candidate = sketches(
      [
        [2, 2, 0.5],
        [2, 1, 1],
        [Number.NaN, 1, 1],
        [65504, 1, 1],
      ],
      dtype,
    );
    const sums = await measureRows([{ golden, candidate }], { sketches: true });
    const repeated = (values) => Array(8000).fill(values).flat();
    expect([...sums.golden]).toEqual(repeated([4, 1, 0, 0]));
    expect([...sums.candidate]).toEqual(repeated([4, 4, 0, 0]));
    expect([...sums.difference]).toEqual(repeated([(1 + 0.25) / 2, 1, 0, 0]));
    expect([...sums.nonFinite]).toEqual(repeated([0, 0, 6, 3]));
  },
);
