import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compare } from "../../api/compare.ts";
import { writePt } from "../../goldens/formats/torch/write.ts";
import { writeTensorFile } from "../../goldens/formats/write.ts";
import { openRun } from "../../goldens/open.ts";
import { tensorFromArray } from "../../goldens/tensor/values.ts";
import { hasShared, scratch, shared } from "../support/folders.ts";

const tensor = tensorFromArray(Float32Array.of(1, 2));
const namesIn = async (...args) => [...(await openRun(...args)).tensors.keys()];

test.each(["safetensors", "pt", "npz"])("a .%s file is known by its content", async (extension) => {
  const folder = scratch();
  await writeTensorFile(join(folder, `a.${extension}`), new Map([["out", tensor]]));
  renameSync(join(folder, `a.${extension}`), join(folder, "a.dat"));
  expect(await namesIn(join(folder, "a.dat"))).toEqual(["out"]);
  expect(await namesIn(join(folder, "a.dat"), { names: { out: "y" } })).toEqual(["y"]);
});

test("tensors in a folder are named by their files, and none is lost", async () => {
  const folder = scratch();
  await writeTensorFile(join(folder, "x.npy"), new Map([["x", tensor]]));
  await writePt(join(folder, "step1", "state.pt"), { "a.b": tensor, a: { b: tensor }, epoch: 3 });
  writeFileSync(join(folder, "._x.npy"), "a resource fork");
  writeFileSync(join(folder, "config.json"), "{}");
  expect(await namesIn(folder, { names: { x: "input" } })).toEqual(["input", "step1/state/a.b", "step1/state/a.b#1"]);
  expect(await openRun(folder)).toMatchObject({
    values: new Map([["step1/state/epoch", 3]]),
    otherFiles: new Map([["config.json", join(folder, "config.json")]]),
  });
});

test.each([
  ["two paths that meet in one name", (text) => ({ "r.pt": { "a.b": text, a: { b: "same" } } })],
  ["two files of one stem", (text) => ({ "r.pt": { status: text }, "r.pth": { status: "same" } })],
])("a value that differs is not hidden by %s", async (_, filesWith) => {
  const [golden, candidate] = [scratch(), scratch()];
  for (const folder of [golden, candidate])
    for (const [name, content] of Object.entries({ "out.pt": tensor, ...filesWith(folder) }))
      await writePt(join(folder, name), content);
  expect((await compare({ golden, candidate: golden })).verdict).toBe("pass");
  expect((await compare({ golden, candidate })).verdict).toBe("inconclusive");
});

test("tensors beside top-k tensors can be left out and renamed", async () => {
  const path = join(scratch(), "lists.safetensors");
  const one = (...shape) => tensorFromArray(Int32Array.of(1), shape);
  const lists = { prompt_tokens: one(1), prompt_lens: one(1), tail_tokens: one(1, 1), topk_ids: one(1, 1, 1) };
  const topk_logprobs = tensorFromArray(Float32Array.of(-1), [1, 1, 1]);
  await writeTensorFile(path, new Map(Object.entries({ ...lists, topk_logprobs, hidden: tensor, scratch: tensor })));
  expect(await namesIn(path, { ignore: ["scratch"], names: { hidden: "out" } })).toEqual(["out"]);
});

test("a missing, empty or foreign path is an error that says so", async () => {
  const folder = scratch();
  await expect(openRun(join(folder, "gone"))).rejects.toThrow(/gone does not exist/);
  await expect(openRun(folder)).rejects.toThrow(/is an empty folder/);
  writeFileSync(join(folder, "notes.txt"), "can this be compared?\n");
  await expect(openRun(folder)).rejects.toThrow(/is not a capture, .* It holds notes\.txt/);
  await expect(openRun(join(folder, "notes.txt"))).rejects.toThrow(/notes\.txt is not a capture/);
  await writePt(join(folder, "loss.pt"), { epoch: 5 });
  await expect(openRun(join(folder, "loss.pt"))).rejects.toThrow(/holds no tensors/);
});

test.skipIf(!hasShared).each([
  ["logprobs/deepseek-v4/sm120", "logprob folder"],
  ["tensors/glm-5.2/glm52-mtp-front-vllm-dcfebf93.safetensors", "tensor file"],
  ["tensors/ai-edge-torch", "folder of tensor files"],
])("%s opens as a %s", async (path, kind) => expect((await openRun(shared("corpus", path))).kind).toBe(kind));
