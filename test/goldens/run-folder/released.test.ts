// The files in format-1 were written by release 4b79043.
import { join } from "node:path";
import { expect, test } from "vitest";
import { compare, verify } from "../../../api/index.ts";
import { readTensorFile } from "../../../goldens/formats/read.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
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
