import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { compare, exportBlocks } from "../../../api/index.ts";
import { readTensorFile } from "../../../goldens/formats/read.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { openRun } from "../../../goldens/open.ts";
import { readValues, tensorFromArray } from "../../../goldens/tensor/values.ts";
import { scratch } from "../../support/folders.ts";
import { normals, writeRun } from "../../support/runs.ts";

const folder = scratch();
const at = (name) => join(folder, name);
const hidden = 64;
const calls = [
  [0, 40],
  [40, 1],
  [41, 1],
  [0, 30],
];

beforeAll(async () => {
  const random = normals("dump");
  for (const [call, [first, rows]] of calls.entries()) {
    const floats = (...shape) => tensorFromArray(new Float32Array(shape[0] * shape[1]).map(random), shape);
    const ints = (width, value) => tensorFromArray(Int32Array.from({ length: rows * width }, value), [rows, width]);
    const positions = tensorFromArray(Int32Array.from({ length: rows }, (_, row) => first + row));
    const own = {
      attn: { topk_indices: ints(first + rows, () => 0), pages: floats(call + 2, 8) },
      moe: { topk_ids: ints(2, (_, slot) => ((slot >> 1) + (slot % 2) * 3) % 8) },
    };
    for (const [site, more] of Object.entries(own)) {
      const tensors = { x: floats(rows, hidden), positions, out: floats(rows, hidden), ...more };
      await writeTensorFile(at(`dump/${site}_layer3_call${call}.pt`), new Map(Object.entries(tensors)));
    }
  }
  await exportBlocks({ run: at("dump"), layers: [3], out: at("layer.safetensors") });
  await exportBlocks({ run: at("dump"), layers: [3], out: at("files") });
});

/** Saves the expected MoE output, each row times `gain(its experts, its number)`, and judges it against the dump. */
async function judgeScaled(gain) {
  const { tensors } = readTensorFile(at("layer.safetensors"));
  const [output, ids] = [await readValues(tensors.get("moe.output")), await readValues(tensors.get("moe.topk_ids"))];
  const rowOf = (index) => Math.floor(index / hidden);
  const scaled = output.map(
    (value, index) => value * gain(ids.subarray(2 * rowOf(index), 2 * rowOf(index) + 2), rowOf(index)),
  );
  await writeTensorFile(at("out.npy"), new Map([["out", tensorFromArray(scaled, [72, hidden])]]));
  return compare({ golden: at("dump"), candidate: at("out.npy"), layers: [3] });
}

test("calls are joined by prompt, selections are padded, and a call's own tensors are kept", async () => {
  const { tensors } = readTensorFile(at("layer.safetensors"));
  expect([...(await readValues(tensors.get("attn.cu_seqlens")))]).toEqual([0, 42, 72]);
  expect(tensors.get("attn.topk_indices").shape).toEqual([72, 42]);
  expect((await readValues(tensors.get("attn.topk_indices"))).slice(39, 42)).toEqual(Float64Array.of(0, -1, -1));
  expect(tensors.get("attn.pages.3").shape).toEqual([1, 5, 8]);
});

test("of two blocks with one shape, a bare output is held against the one that it resembles", async () => {
  expect(await judgeScaled(() => 1.001)).toMatchObject({ verdict: "pass", blocks: [{ site: "moe" }] });
  await expect(judgeScaled(() => 0)).rejects.toThrow(/cannot tell which block.*"attn\.output"/);
});

test("a wrong expert is named although the kernel saved no routing", async () => {
  const { origin, findings } = await judgeScaled((experts) => (experts.includes(5) ? 1.2 : 1));
  expect([origin.site, findings[0].message]).toEqual(["moe", expect.stringContaining("expert 5")]);
});

test("one wrong row may be a near-tie where neither margins nor the kernel's routing are known", async () => {
  const { verdict, summary } = await judgeScaled((_, row) => (row === 7 ? 2 : 1));
  expect([verdict, summary]).toEqual(["inconclusive", expect.stringContaining("near-ties")]);
});

/** Writes the export's MoE tensors, with these changed, as a kernel's answer. */
async function answer(name, changes) {
  const { tensors } = readTensorFile(at("layer.safetensors"));
  await writeTensorFile(at(name), new Map(Object.entries(await changes(tensors))));
  return at(name);
}

test("a kernel's own routing is judged, even beside the right output", async () => {
  const routed = (shift) =>
    answer("routed.pt", async (tensors) => {
      const ids = Int32Array.from(await readValues(tensors.get("moe.topk_ids")), (id) => (id + shift) % 8);
      return { output: tensors.get("moe.output"), topk_ids: tensorFromArray(ids, [72, 2]) };
    });
  const judge = async (shift) => compare({ golden: at("dump"), candidate: await routed(shift), layers: [3] });
  expect((await judge(0)).verdict).toBe("pass");
  expect((await judge(1)).findings[0].message).toBe("routing differs in every row");
});

test.each(["safetensors", "pt", "npz"])(
  "an export as .%s is replaced, unless a result was saved into it",
  async (extension) => {
    const again = (name) => exportBlocks({ run: at("dump"), layers: [3], out: at(name) });
    await again(`twice.${extension}`);
    await again(`twice.${extension}`);
    for (const key of ["moe.output", "mine"]) {
      const edited = await answer(`edited.${extension}`, (tensors) => ({
        ...Object.fromEntries(tensors),
        [key]: tensors.get("moe.input"),
      }));
      await expect(again(`edited.${extension}`)).rejects.toThrow("was edited since");
      expect(readTensorFile(edited).tensors.has(key)).toBe(true);
    }
  },
);

test.each([
  ["spoilt.safetensors", "spoilt.safetensors"],
  ["spoilt.pt", "spoilt.pt"],
  ["spoilt.npz", "spoilt.npz"],
  ["spoilt.npy", "spoilt.npy"],
  ["spoilt", "spoilt/moe_layer3_call0.pt"],
])("an export as %s with a kernel's output saved into it judges nothing, and is kept", async (name, file) => {
  const cases = [(await openRun(at("dump"))).cases[0].name];
  const again = () => exportBlocks({ run: at("dump"), layers: [3], site: "moe", cases, out: at(name) });
  await again();
  const { tensors } = readTensorFile(at(file));
  const key = tensors.has("output") ? "output" : "tensor";
  const values = Float32Array.from(await readValues(tensors.get(key)));
  const output = tensorFromArray(values, tensors.get(key).shape);
  const judge = async () => {
    await writeTensorFile(at("mine.safetensors"), new Map([["output", output]]));
    return compare({ golden: at(name), candidate: at("mine.safetensors") });
  };
  expect((await judge()).verdict).toBe("pass");
  values[1000] *= 2;
  await writeTensorFile(at(file), tensors.set(key, output));
  await expect(judge()).rejects.toThrow(/"output" of layer 3 moe in .* does not match its checksum/);
  await expect(again()).rejects.toThrow(/was edited since|not empty/);
});

test.each(["bare.pt", "results/attn_layer3_call1.pt"])("one file of an export folder judges %s alone", async (name) => {
  const golden = at("files/attn_layer3_call1.pt");
  const output = await readValues(readTensorFile(golden).tensors.get("output"));
  const judge = async (gain) => {
    const scaled = Float32Array.from(output, (value) => value * gain);
    await writeTensorFile(at(name), new Map([["output", tensorFromArray(scaled, [30, hidden])]]));
    return compare({ golden, candidate: at(name) });
  };
  expect(await judge(1.0001)).toMatchObject({ verdict: "pass", blocks: [{ layer: 3, site: "attn" }] });
  expect(await judge(1.1)).toMatchObject({ verdict: "fail", origin: { layer: 3, site: "attn" } });
});

test("a set of .npy files that nothing was saved into is replaced", async () => {
  for (const site of ["attn", "moe"]) await exportBlocks({ run: at("dump"), layers: [3], site, out: at("twice.npy") });
  expect((await openRun(at("twice.npy"))).blocks).toEqual([{ layer: 3, site: "moe" }]);
});

test("a replay has no inputs to export", async () => {
  const run = await writeRun(at("replay"), { seed: 1, layers: 1 });
  await expect(exportBlocks({ run, layers: [0], out: at("x.pt") })).rejects.toThrow(/export from its golden/);
});
