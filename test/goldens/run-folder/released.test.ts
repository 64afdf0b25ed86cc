// The files in format-1 were written by release 4b79043.
import { createHash } from "node:crypto";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compare, verify } from "../../../api/index.ts";
import { readTensorFile } from "../../../goldens/formats/read.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { readManifest } from "../../../goldens/run-folder/read-manifest.ts";
import { writeManifest } from "../../../goldens/run-folder/write.ts";
import { scratch } from "../../support/folders.ts";

const [golden, candidate, exported] = ["golden", "candidate", "export.safetensors"].map((name) =>
  join(import.meta.dirname, "format-1", name),
);

test("runs in format 1 open whole, and keep their verdict", async () => {
  for (const run of [golden, candidate]) expect(await verify({ run })).toMatchObject({ files: 16 });
  const { origin, coverage, findings } = await compare({ golden, candidate });
  expect([origin, coverage.blocks]).toEqual([
    { layer: 12, site: "moe", part: "output" },
    { checked: 28, total: 28 },
  ]);
  expect(findings.map(({ message }) => message)).toEqual([expect.stringContaining("expert 5")]);
});

test("an export in format 1 judges a kernel's answer", async () => {
  const { tensors } = readTensorFile(exported);
  const judge = async (key) => {
    const answer = join(scratch(), "answer.pt");
    await writeTensorFile(answer, new Map([["output", tensors.get(key)]]));
    return (await compare({ golden: exported, candidate: answer })).verdict;
  };
  expect([await judge("output"), await judge("input")]).toEqual(["pass", "fail"]);
});

describe("a manifest that was saved again", () => {
  const reordered = (order) => (_, value) =>
    value?.constructor === Object ? Object.fromEntries(order(Object.entries(value))) : value;

  /** A copy of a run, with its manifest in format 2 and then changed. */
  async function resaved(run, change) {
    const [folder, manifest] = [scratch(), await readManifest(run)];
    const path = join(folder, "manifest.json");
    cpSync(run, folder, { recursive: true });
    await writeManifest(folder, { ...manifest, format: 2 });
    writeFileSync(path, change(JSON.parse(readFileSync(path, "utf8"))));
    return folder;
  }

  test("keeps its verdict with its keys in any order", async () => {
    const save = (order) => (manifest) => JSON.stringify(manifest, reordered(order), 2);
    const [sorted, reversed] = [save((entries) => entries.sort()), save((entries) => entries.reverse())];
    const result = await compare({
      golden: await resaved(golden, sorted),
      candidate: await resaved(candidate, reversed),
    });
    expect(result.origin).toEqual({ layer: 12, site: "moe", part: "output" });
  });

  test("opens with the checksum of its keys as written, which the first runs of format 2 have", async () => {
    const asFirstWritten = ({ checksum: _, ...rest }) =>
      JSON.stringify({ ...rest, checksum: createHash("sha256").update(JSON.stringify(rest)).digest("hex") });
    expect((await readManifest(await resaved(golden, asFirstWritten))).format).toBe(2);
  });

  test.each([
    ["a changed value", (manifest) => ({ ...manifest, model: "another" })],
    ["a list in another order", (manifest) => ({ ...manifest, blocks: manifest.blocks.reverse() })],
    ["no checksum", ({ checksum: _, ...rest }) => rest],
  ])("is refused with %s", async (_, edit) => {
    const run = await resaved(golden, (manifest) => JSON.stringify(edit(manifest)));
    await expect(readManifest(run)).rejects.toThrow("does not match its checksum");
  });
});
