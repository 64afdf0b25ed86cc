import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { decodeCache } from "../../../goldens/cache/decode.ts";
import { pagedCache } from "../../../goldens/cache/paged.ts";
import { readSafetensors } from "../../../goldens/formats/safetensors.ts";
import { tensorFromBytes } from "../../../goldens/tensor/tensor.ts";
import { readBytes, readValues } from "../../../goldens/tensor/values.ts";
import { python } from "../../../scripts/environment.mjs";
import { scratch } from "../../support/folders.ts";

const path = join(scratch(), "pages.safetensors");
await execa(python, [join(import.meta.dirname, "make_pages.py"), path]);
const { tensors } = await readSafetensors(path);

/** `Object.is` tells the zeros apart, and takes any NaN for any other. */
async function expectSame(values, name) {
  const expected = await readValues(tensors.get(`${name} values`));
  expect(values.length).toBe(expected.length);
  expect(values.findIndex((value, at) => !Object.is(value, expected[at]))).toBe(-1);
}

test.each(["fp8_ds_mla", "deepseek_v4", "indexer"])("pages of %s decode as in torch, bit for bit", async (layout) => {
  expect(new Set(await readBytes(tensors.get(layout))).size).toBe(256);
  await expectSame(await decodeCache(layout, tensors.get(layout)), layout);
});

test.each(["e4m3", "e5m2"])("all 256 codes of a plain %s cache decode as in torch", async (name) => {
  await expectSame(await decodeCache("plain", tensors.get(name), 0.3), name);
});

test("an indexer's scale may be one ue8m0 byte, four times", async () => {
  const page = new Uint8Array(132).fill(0x38).fill(125, 128);
  expect(new Set(await decodeCache("indexer", tensorFromBytes("U8", [1, 1, 132], page)))).toEqual(new Set([0.25]));
});

test("a cache read a little at a time gives the same rows, and ends with its pages", async () => {
  const cache = pagedCache("indexer", tensors.get("indexer"));
  expect(await cache.read(65)).toHaveLength(65);
  await expectSame(
    (await cache.read(1000)).flatMap((row) => [...row]),
    "indexer",
  );
});

test("pages of another layout are refused", async () => {
  await expect(decodeCache("fp8_ds_mla", tensors.get("deepseek_v4"))).rejects.toThrow(/656.*not U8 \[3, 64, 584\]/);
});
