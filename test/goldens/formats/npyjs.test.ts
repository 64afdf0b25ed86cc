import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { dump, load } from "npyjs";
import { expect, test } from "vitest";
import { readTensorFile } from "../../../goldens/formats/read.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { readValues, tensorFromArray } from "../../../goldens/tensor/values.ts";
import { scratch } from "../../support/folders.ts";

test("npyjs reads our .npy files, and we read its", () => {
  const path = join(scratch(), "array.npy");
  const arrays = fc.oneof(fc.float32Array({ minLength: 1, noNaN: true }), fc.int32Array({ minLength: 1 }));
  const check = async (array) => {
    await writeTensorFile(path, new Map([["array", tensorFromArray(array, [1, array.length])]]));
    expect(await load(new Uint8Array(readFileSync(path)).buffer)).toMatchObject({
      data: array,
      shape: [1, array.length],
    });
    writeFileSync(path, Buffer.from(dump(array, [array.length, 1])));
    const [tensor] = (await readTensorFile(path)).tensors.values();
    expect([tensor.shape, [...(await readValues(tensor))]]).toEqual([[array.length, 1], [...array]]);
  };
  return fc.assert(fc.asyncProperty(arrays, check), { seed: 1, numRuns: 30 });
});
