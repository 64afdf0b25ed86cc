import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeValues } from "../../../goldens/tensor/convert.ts";
import { dtypeBytes } from "../../../goldens/tensor/dtype.ts";
import { byteLength, sliceRows } from "../../../goldens/tensor/tensor.ts";
import { decodeValues, readBytes } from "../../../goldens/tensor/values.ts";
import { tensorFromView, viewEnd } from "../../../goldens/tensor/view/view.ts";
import { scratch } from "../../support/folders.ts";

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

test("large views of each value size read alike from memory and from a file, also when reads overlap", async () => {
  const storage = Buffer.from(new Uint32Array(2 ** 21).map((_, at) => Math.imul(at, 0x9e3779b1)).buffer);
  const path = join(scratch(), "storage");
  writeFileSync(path, storage);
  const sources = [{ path, offset: 0 }, async (start, end) => storage.subarray(start, end)];
  const views = fc.record({
    dtype: fc.constantFrom("U8", "BF16", "F32", "F64"),
    shape: fc.tuple(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 400 }), fc.integer({ min: 1, max: 300 })),
    order: fc.shuffledSubarray([0, 1, 2], { minLength: 3 }),
    step: fc.constantFrom(1, 1, 2),
    cut: fc.nat(),
  });
  const property = fc.asyncProperty(views, async ({ dtype, shape, order, step, cut }) => {
    const item = dtypeBytes[dtype];
    const [strides, expected] = [[], Buffer.alloc(byteLength({ dtype, shape }))];
    let stride = step * item;
    for (const axis of order) [strides[axis], stride] = [stride, stride * shape[axis] + item];
    for (let a = 0, to = 0; a < shape[0]; a++)
      for (let b = 0; b < shape[1]; b++)
        for (let c = 0; c < shape[2]; c++)
          for (let byte = 0; byte < item; byte++)
            expected[to++] = storage[3 + a * strides[0] + b * strides[1] + c * strides[2] + byte];
    const middle = cut % expected.length;
    for (const source of sources) {
      const tensor = tensorFromView(source, { dtype, shape, strides, offset: 3 });
      const halves = await Promise.all([readBytes(tensor, 0, middle), readBytes(tensor, middle)]);
      expect(Buffer.concat(halves).equals(expected)).toBe(true);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 80 });
});

test("rows of a transposed 8 GB matrix are read a band at a time, in long runs", async () => {
  const reads = [];
  const counting = async (start, end) => new Uint8Array(reads[reads.push(end - start) - 1]);
  const tensor = tensorFromView(counting, { dtype: "BF16", shape: [2 ** 20, 4096], strides: [2, 2 ** 21], offset: 0 });
  for (let row = 2 ** 19; row < 2 ** 19 + 100; row++) await readBytes(sliceRows(tensor, row, row + 1));
  expect(reads).toEqual(Array(4096).fill(8192));
});

test("bf16 rounds to nearest, and ties to even", () => {
  const values = [1 + 2 ** -8, 1 + 3 * 2 ** -8, -(1 + 2 ** -8 + 2 ** -20), 3.4e38, Number.NaN];
  const rounded = [1, 1 + 2 ** -6, -(1 + 2 ** -7), Number.POSITIVE_INFINITY, Number.NaN];
  expect([...decodeValues("BF16", encodeValues("BF16", values))]).toEqual(rounded);
});
