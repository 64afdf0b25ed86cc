import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readTensorFile } from "../../../goldens/formats/read.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { readInts, tensorFromArray } from "../../../goldens/tensor/values.ts";
import { scratch } from "../../support/folders.ts";

test.each(["pt", "npz", "safetensors"])("%s files of one layout keep their own values", async (extension) => {
  // Around the sizes up to which a tensor is kept, and a file is read whole.
  const length = fc.constantFrom(0, 1, 16, 17, 16_200, 16_384, 40_000);
  const property = fc.asyncProperty(fc.array(length, { minLength: 1, maxLength: 3 }), async (lengths) => {
    const folder = scratch();
    const contents = [1, 2, 3].map((file) => lengths.map((size, key) => new Int32Array(size).fill(10 * file + key)));
    const paths = contents.map((_, file) => join(folder, `${file}.${extension}`));
    for (const [file, arrays] of contents.entries())
      await writeTensorFile(paths[file], new Map(arrays.map((array, key) => [`t${key}`, tensorFromArray(array)])));
    for (const [file, { tensors }] of paths.map((path) => readTensorFile(path)).entries())
      for (const [key, array] of contents[file].entries())
        expect((await readInts(tensors.get(`t${key}`))).join()).toBe(array.join());
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});
