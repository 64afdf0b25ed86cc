import fc from "fast-check";
import { expect, test } from "vitest";
import { rareFloats, widenRareFloat } from "../../../goldens/formats/rare-floats.ts";
import { encodeValues } from "../../../goldens/tensor/convert.ts";
import { sumTensors } from "../../../goldens/tensor/sum.ts";
import { byteLength, tensorFromBytes } from "../../../goldens/tensor/tensor.ts";
import { decodeValues, readBytes, readValues, tensorFromArray } from "../../../goldens/tensor/values.ts";

const count = fc.oneof(fc.integer({ min: 1, max: 20 }), fc.constant(2 ** 17 + 3));

/** In two overlapping reads that may cut a value, one of them into a buffer that is not aligned. */
async function readInTwo(tensor, cut) {
  const [length, middle] = [byteLength(tensor), cut % byteLength(tensor)];
  const room = new Uint8Array(middle + 1).subarray(1);
  const halves = await Promise.all([readBytes(tensor, 0, middle, room), readBytes(tensor, middle, length)]);
  return decodeValues(tensor.dtype, Buffer.concat(halves));
}

const firstDifference = (a, b) => a.findIndex((value, at) => !Object.is(value, b[at]));

test("a sum is that of float32, rounded once", async () => {
  const values = fc.array(fc.array(fc.float(), { minLength: 1 }), { minLength: 2, maxLength: 4 });
  const property = fc.asyncProperty(fc.constantFrom("BF16", "F32"), count, values, fc.nat(), async (...drawn) => {
    const [dtype, length, pools, cut] = drawn;
    const repeated = (pool) => new Float32Array(length).map((_, at) => pool[at % pool.length]);
    const parts = pools.map((pool) => tensorFromBytes(dtype, [length], encodeValues(dtype, repeated(pool))));
    const sums = new Float32Array(length);
    for (const part of parts) for (const [at, value] of (await readValues(part)).entries()) sums[at] += value;
    const expected = decodeValues(dtype, encodeValues(dtype, sums));
    expect(firstDifference(expected, await readInTwo(sumTensors(parts), cut))).toBe(-1);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("rare floats widen to their values at any length", async () => {
  const types = fc.constantFrom(...Object.keys(rareFloats));
  const property = fc.asyncProperty(types, count, fc.nat(), async (type, length, cut) => {
    const codes = new Uint8Array(length).map((_, at) => cut + 7 * at);
    const actual = await readInTwo(widenRareFloat(type, tensorFromArray(codes)), cut);
    expect(firstDifference(Float64Array.from(codes, rareFloats[type]), actual)).toBe(-1);
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});
