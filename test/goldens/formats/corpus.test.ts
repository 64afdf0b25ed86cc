import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readTensorFile, tensorExtensions } from "../../../goldens/formats/read.ts";
import { torchTypes } from "../../../goldens/formats/torch/types.ts";
import { elementCount } from "../../../goldens/tensor/tensor.ts";
import { readValues } from "../../../goldens/tensor/values.ts";
import { hasShared, shared } from "../../support/folders.ts";

const expected = hasShared ? JSON.parse(readFileSync(shared("corpus/formats/expected.json"), "utf8")) : {};
const read = (name) => readTensorFile(shared("corpus/formats", name));
const text = (codes) => String.fromCodePoint(...codes).replace(/\0+$/, "");

/** The first values in the form that expected.json gives them. */
async function firstValues(tensors, { key, dtype, descr, first }) {
  if (dtype === "structured") {
    const fields = await Promise.all(descr.map(([name]) => readValues(tensors.get(name))));
    return first.map((_, index) => fields.map((field) => field[index]));
  }
  const tensor = tensors.get(key.join(".") || "tensor");
  const values = [...(await readValues(tensor))];
  const width = tensor.shape.at(-1);
  return first.map((_, index) => {
    if (dtype === "unicode" || dtype === "bytes") return text(values.slice(index * width, (index + 1) * width));
    if (dtype === "complex64") return { re: values[2 * index], im: values[2 * index + 1] };
    if (dtype === "bool") return values[index] === 1;
    return Number.isFinite(values[index]) ? values[index] : String(values[index]);
  });
}

describe.skipIf(!hasShared)("other people's files", () => {
  test.each(Object.keys(expected).filter((name) => expected[name].tensors))("%s has its values", async (name) => {
    const { tensors, values } = read(name);
    for (const key of expected[name].non_tensor_keys ?? [])
      expect([...values.keys()]).toContain(key.join(".").replace(/\.\d+$/, ""));
    for (const entry of expected[name].tensors) {
      expect(await firstValues(tensors, entry)).toEqual(entry.first);
      if (entry.sum === null) continue;
      const tensor = tensors.get(entry.key.join(".") || "tensor");
      expect(tensors.size).toBe(expected[name].tensors.length);
      expect(tensor.shape).toEqual(entry.shape);
      expect(tensor.dtype).toBe(torchTypes.find(({ name }) => name === entry.dtype).dtype);
      const sum = (await readValues(tensor)).reduce((a, b) => a + b, 0);
      if (entry.sum === "NaN") expect(sum).toBeNaN();
      else expect(sum).toBeCloseTo(entry.sum, 6);
    }
  });

  test.each([
    ["burn/broken.pt", /broken\.pt: it is not a \.pt/],
    ["numpy/py3-objarr.npy", /objarr\.npy: .*Python objects/],
    ["numpy/py3-objarr.npz", /objarr\.npz: .*Python objects/],
  ])("%s is refused with its cause", (name, cause) => expect(() => read(name)).toThrow(cause));

  test.each(["float32_proto1", "float32_proto4_zip", "float64_proto5"])(
    "%s, which torch refuses, reads",
    async (name) => {
      const values = await readValues(read(`gopickle/${name}.pt`).tensors.get("tensor"));
      expect([...values].map((value) => value.toFixed(1))).toEqual(["1.2", "-3.4", "5.6", "-7.8"]);
    },
  );

  test("every file of real tensors opens and reads whole", async () => {
    const names = readdirSync(shared("corpus/tensors"), { recursive: true }).filter((name) =>
      tensorExtensions.test(name),
    );
    expect(names.length).toBeGreaterThanOrEqual(8);
    for (const name of names) {
      const { tensors } = readTensorFile(shared("corpus/tensors", name));
      expect(tensors.size).toBeGreaterThan(0);
      for (const tensor of tensors.values()) expect((await readValues(tensor)).length).toBe(elementCount(tensor.shape));
    }
  });
});
