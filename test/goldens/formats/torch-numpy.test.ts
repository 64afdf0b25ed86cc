import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { readTensorFile } from "../../../goldens/formats/read.ts";
import { readSafetensors } from "../../../goldens/formats/safetensors.ts";
import { torchTypes } from "../../../goldens/formats/torch/types.ts";
import { writePt } from "../../../goldens/formats/torch/write.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { readValueRange } from "../../../goldens/tensor/convert.ts";
import { dtypeBytes } from "../../../goldens/tensor/dtype.ts";
import { tensorFromBytes } from "../../../goldens/tensor/tensor.ts";
import { readValues, tensorFromArray } from "../../../goldens/tensor/values.ts";
import { python } from "../../../scripts/environment.mjs";
import { scratch } from "../../support/folders.ts";

const runPython = (script, ...args) => execa(python, ["-B", join(import.meta.dirname, script), ...args]);

describe("files that torch, numpy and safetensors saved", () => {
  const folder = scratch();
  const read = (name) => readTensorFile(join(folder, name));
  beforeAll(() => runPython("save_files.py", folder));

  test("give the same values, down to the sign of zero, on every code of each small float", async () => {
    const expected = JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"));
    expect(Object.keys(expected)).toHaveLength(14);
    for (const [name, wanted] of Object.entries(expected)) {
      const { tensors } = read(name);
      expect([...tensors.keys()].sort(), name).toEqual(Object.keys(wanted).sort());
      for (const [key, { shape, float64 }] of Object.entries(wanted)) {
        const truth = new Float64Array(new Uint8Array(Buffer.from(float64, "hex")).buffer);
        const values = await readValues(tensors.get(key));
        expect(tensors.get(key).shape, `${key} of ${name}`).toEqual(shape);
        expect(
          truth.findIndex((value, index) => !Object.is(value, values[index])),
          `${key} of ${name}`,
        ).toBe(-1);
      }
    }
  });

  test.each(["mixed-2.pt", "mixed-5.pt"])("%s keeps its plain values", (name) => {
    expect(Object.fromEntries(read(name).values)).toMatchObject({
      "plain.ints": [-1, 255, 65536, -(2 ** 31), 2 ** 40],
      "plain.text": "é☃",
      "plain.none": null,
      "plain.flag": true,
      numpy: [1.5, -3, true],
      hashes: [2n ** 60n + 1n, -(2n ** 70n) - 1n, 2 ** 53 - 1, -(2n ** 60n) - 1n, 2n ** 64n - 1n],
    });
  });

  test("leave contiguous data where it lies", () => {
    expect(read("views-2.pt").tensors.get("row").source).toHaveProperty("offset");
    expect(read("views-legacy.bin").tensors.get("row").source).toHaveProperty("offset");
    expect(read("arrays.npz").tensors.get("c").source).toHaveProperty("offset");
  });

  test("can be read in any order where an entry is too large to inflate in memory", async () => {
    const ramp = read("large.npz").tensors.get("ramp");
    const ranges = await Promise.all([2_999_998, 5, 2_000_000].map((at) => readValueRange(ramp, at, at + 2)));
    expect(ranges.flatMap((range) => [...range])).toEqual([2_999_998, 2_999_999, 5, 6, 2_000_000, 2_000_001]);
  });

  test("show a flipped byte in compressed data", async () => {
    const bytes = readFileSync(join(folder, "large.npz"));
    bytes[bytes.length >> 1] ^= 1;
    writeFileSync(join(folder, "flipped.npz"), bytes);
    await expect(readValues(read("flipped.npz").tensors.get("ramp"))).rejects.toThrow(/flipped\.npz: cannot inflate/);
  });

  test.each([
    ["module.pt", /torch\.nn\.modules\.linear\.Linear, which is not on the allow-list/],
    ["sparse.pt", /_rebuild_sparse_tensor/],
    ["negated.pt", /resolve_neg/],
  ])("%s is refused with its cause", (name, cause) => expect(() => read(name)).toThrow(cause));
});

describe("files that we write", () => {
  const folder = scratch();
  const sample = (dtype) =>
    tensorFromBytes(
      dtype,
      [2, 3],
      Uint8Array.from({ length: 6 * dtypeBytes[dtype] }, (_, at) => (dtype === "BOOL" ? at % 2 : at + 3)),
    );
  const tensors = new Map([
    ...Object.keys(dtypeBytes).map((dtype) => [dtype, sample(dtype)]),
    ["scalar é", tensorFromArray(Float32Array.of(7), [])],
    ["empty", tensorFromArray(new Int32Array(), [0, 4])],
  ]);

  test("are read by torch, numpy and safetensors, and by us", async () => {
    const paths = ["a.safetensors", "a.pt", "a.npz", "a.npy", "plain.pt"].map((name) => join(folder, name));
    for (const path of paths.slice(0, 3)) await writeTensorFile(path, tensors, { layer: "12" });
    await writeTensorFile(paths[3], new Map([["any", tensors.get("BF16")]]));
    await writePt(paths[4], { steps: [new Map([[7, -0.25]])], all: [-1, 2 ** 40, 0.5, "é☃", true, null, {}] });
    const [safetensors, pt, npz, npy, plain] = JSON.parse((await runPython("load_files.py", ...paths)).stdout);

    for (const [key, tensor] of tensors) {
      const { name } = torchTypes.find(({ dtype }) => dtype === tensor.dtype);
      const values = [...(await readValues(tensor))];
      expect(safetensors[key]).toEqual([name, tensor.shape, values]);
      expect(pt[key]).toEqual([name, tensor.shape, values]);
      expect(npz[key]).toEqual([/bfloat|float8/.test(name) ? "float32" : name, tensor.shape, values]);
      for (const path of paths.slice(0, 3))
        expect([...(await readValues(readTensorFile(path).tensors.get(key)))]).toEqual(values);
    }
    expect(npy).toEqual(npz.BF16);
    expect(plain).toBe("{'steps': [{7: -0.25}], 'all': [-1, 1099511627776, 0.5, 'é☃', True, None, {}]}");
    expect((await readSafetensors(paths[0])).metadata).toEqual({ layer: "12" });
  });

  test("leave the old file and nothing else when a write fails", async () => {
    const path = join(scratch(), "kept.npz");
    writeFileSync(path, "old");
    const broken = { dtype: "U8", shape: [4], source: () => Promise.reject(new Error("the source broke")) };
    await expect(writeTensorFile(path, new Map([["x", broken]]))).rejects.toThrow(/kept\.npz: the source broke/);
    expect(readFileSync(path, "utf8")).toBe("old");
    expect(readdirSync(join(path, ".."))).toEqual(["kept.npz"]);
  });

  test("need a format that can hold them", async () => {
    await expect(writeTensorFile(join(folder, "b.npy"), tensors)).rejects.toThrow(/one array, not 17\. Use \.npz/);
    await expect(writeTensorFile(join(folder, "b.h5"), tensors)).rejects.toThrow(/End it in \.safetensors/);
    expect(existsSync(join(folder, "b.npy"))).toBe(false);
  });
});
