import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeValues } from "../../../goldens/tensor/convert.ts";
import { byteLength } from "../../../goldens/tensor/tensor.ts";
import { decodeValues, readBytes } from "../../../goldens/tensor/values.ts";
import { tensorFromView, viewEnd } from "../../../goldens/tensor/view.ts";

const byteAt = (offset) => Math.imul(offset, 0x9e3779b1) >>> 24;
const source = async (start, end) => Uint8Array.from({ length: end - start }, (_, index) => byteAt(start + index));

test("any range of any strided view has the bytes that indexing gives", async () => {
  const axis = fc.record({
    size: fc.integer({ min: 1, max: 5 }),
    stride: fc.constantFrom(0, 4, 5, 6, 8, 20, 80, 40_000),
  });
  const views = fc.tuple(fc.array(axis, { maxLength: 4 }), fc.nat(9), fc.boolean(), fc.nat(), fc.nat());
  const property = fc.asyncProperty(views, async ([axes, offset, bigEndian, ...cuts]) => {
    const view = {
      dtype: "F32",
      shape: axes.map((a) => a.size),
      strides: axes.map((a) => a.stride),
      offset,
      bigEndian,
    };
    const places = axes.reduce(
      (places, { size, stride }) =>
        places.flatMap((at) => Array.from({ length: size }, (_, index) => at + index * stride)),
      [offset],
    );
    const bytes = places.flatMap((at) => (bigEndian ? [3, 2, 1, 0] : [0, 1, 2, 3]).map((byte) => byteAt(at + byte)));
    const [start, end] = cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b);
    expect([...(await readBytes(tensorFromView(source, view), start, end))]).toEqual(bytes.slice(start, end));
    expect(viewEnd(view)).toBe(Math.max(...places) + 4);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a piece of a transposed 8 GB matrix reads little of it", async () => {
  let read = 0;
  const counting = async (start, end) => {
    read += end - start;
    return new Uint8Array(end - start);
  };
  const tensor = tensorFromView(counting, { dtype: "BF16", shape: [2 ** 20, 4096], strides: [2, 2 ** 21], offset: 0 });
  await readBytes(tensor, byteLength(tensor) - 2 ** 20);
  expect(read).toBe(2 ** 20);
});

test("bf16 rounds to nearest, and ties to even", () => {
  const values = [1 + 2 ** -8, 1 + 3 * 2 ** -8, -(1 + 2 ** -8 + 2 ** -20), 3.4e38, Number.NaN];
  const rounded = [1, 1 + 2 ** -6, -(1 + 2 ** -7), Number.POSITIVE_INFINITY, Number.NaN];
  expect([...decodeValues("BF16", encodeValues("BF16", values))]).toEqual(rounded);
});
