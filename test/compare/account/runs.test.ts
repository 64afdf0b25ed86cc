import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { exportBlocks, push, verify } from "../../../api/index.ts";
import { readManifest } from "../../../goldens/run-folder/read-manifest.ts";
import { writeManifest } from "../../../goldens/run-folder/write.ts";
import { packageFile } from "../../../harness/package.ts";
import { port, small } from "../../report/compare/comparisons.ts";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";
import { gives, throughEveryGate } from "../../support/gates.ts";
import { scaleRows, writeRun } from "../../support/runs.ts";

const golden = await writeRun(scratch(), small);

function copyWith(run, file, change) {
  const copy = scratch();
  cpSync(run, copy, { recursive: true });
  writeFileSync(join(copy, file), change(readFileSync(join(copy, file))));
  return copy;
}

describe("less than the golden holds", () => {
  test("a replay of tokens alone passes only with --tokens-only", async () => {
    const tokens = await port({ layers: 0 });
    expect(await throughEveryGate(golden, tokens)).toEqual(gives("inconclusive", /compare --tokens-only/));
    const asked = await throughEveryGate(golden, tokens, { tokensOnly: true }, ["--tokens-only"]);
    expect(asked).toEqual(gives("pass", /only tokens were compared/));
  });

  test.each(["out.safetensors", "out.pt", "out.npz", "out"])(
    "an untouched copy of the export %s is no answer",
    async (name) => {
      const [run, out, copy] = [packageFile("examples/runs/golden"), join(scratch(), name), join(scratch(), name)];
      await exportBlocks({ run, layers: [12], out });
      cpSync(out, copy, { recursive: true });
      expect(await throughEveryGate(out, copy)).toEqual(gives("inconclusive"));
      expect((await throughEveryGate(dirname(out), dirname(copy))).verdict).not.toBe("pass");
      expect(await throughEveryGate(run, copy, { layers: [12] }, ["--layer", "12"])).toEqual(gives("inconclusive"));
    },
  );
});

test("a replay of a few layers that found no router where its golden did is no pass", async () => {
  const candidate = await port({});
  const manifest = await readManifest(candidate);
  const provenance = { ...manifest.provenance, backend: "vllm" };
  const judge = async (blocks) => {
    await writeManifest(candidate, { ...manifest, provenance, blocks });
    return throughEveryGate(golden, candidate, { layers: [1] }, ["--layer", "1"]);
  };
  expect(await judge(manifest.blocks)).toEqual(gives("pass"));
  const renamed = manifest.blocks.map(({ experts: _, ...facts }) => facts);
  expect(await judge(renamed)).toEqual(gives("inconclusive", /no router was found/));
});

test("--layer excuses missing cases only in a replay that was narrowed to layers too", async () => {
  const judge = async (scope) =>
    throughEveryGate(golden, await port({ lengths: [30], manifest: { scope } }), { layers: [1] }, ["--layer", "1"]);
  expect(await judge({ cases: ["case-0"] })).toEqual(gives("inconclusive", /--case case-0/));
  expect(await judge({ cases: ["case-0"], layers: [0, 1, 2, 3] })).toEqual(gives("pass", /1 other case/));
});

describe.each(["examples/runs", "test/goldens/run-folder/format-1"])("damage to %s", (folder) => {
  const [ours, theirs] = ["golden", "candidate"].map((side) => packageFile(`${folder}/${side}`));

  test("a limit raised in the manifest is refused, by verify too", async () => {
    const edited = copyWith(ours, "manifest.json", (bytes) => String(bytes).replace("0.0066", "8.0066"));
    expect(await throughEveryGate(edited, theirs)).toEqual(gives("error", /manifest\.json/));
    await expect(verify({ run: edited })).rejects.toThrow(/manifest\.json/);
  });

  test("a flipped bit that changes no verdict is refused on either side, and on both", async () => {
    const flipped = copyWith(ours, "layer-003.safetensors", (bytes) => bytes.with(-4000, bytes.at(-4000) ^ 1));
    for (const pair of [
      [ours, flipped],
      [flipped, ours],
      [flipped, flipped],
    ])
      expect(await throughEveryGate(...pair)).toEqual(gives("error", /layer-003\.safetensors/));
  });
});

test("a damaged neighbour that a layer's limits are read from is refused", async () => {
  const noisy = await port({ edit: scaleRows(2, "attn", 1.2) });
  const cut = copyWith(noisy, "layer-001.safetensors", (bytes) => bytes.subarray(0, -9));
  expect(await throughEveryGate(golden, cut, { layers: [2] }, ["--layer", "2"])).toEqual(gives("error", /layer-001/));
});

test.each([
  ["capture", "--replay", "--tokns-only"],
  ["capture", "--replay", "--layer", "twelve"],
  ["capture", "--replay", "--target", "absent"],
  ["check", "--tokns-only"],
  ["check", "--tolerance", "much"],
])("after a refused %s %s %s, the old candidate does not pass", async (...words) => {
  const cwd = scratch();
  const [ours, theirs] = ["golden", "candidate"].map((side) => join(cwd, ".goldens", side));
  cpSync(golden, ours, { recursive: true });
  cpSync(await port(), theirs, { recursive: true });
  expect((await goldens(["compare"], { cwd })).exitCode).toBe(0);
  expect((await goldens(words, { cwd })).exitCode).toBe(2);
  expect((await goldens(["compare"], { cwd })).exitCode).toBe(3);
  expect(await throughEveryGate(ours, theirs)).toEqual(gives("inconclusive", /replay/));
  await expect(push({ from: theirs, to: join(cwd, "copy") })).rejects.toThrow(/outdated/);
});

describe("a report's claims", () => {
  const same = (options) => writeRun(scratch(), { ...small, manifest: { kind: "replay" }, ...options });

  test("are made of a whole comparison", async () => {
    expect(await throughEveryGate(golden, await same())).toEqual(gives("pass", /identical/));
    expect(await throughEveryGate(golden, await port())).toEqual(gives("pass", /block would fail/));
  });

  test.each([
    ["a layer", { layers: 3 }],
    ["a case", { lengths: [30] }],
    ["the end of its run", { manifest: { kind: "replay", partial: { case: "case-1", reason: "killed" } } }],
  ])("about blocks are not made where the candidate lacks %s", async (_, options) => {
    for (const candidate of [await same(options), await port(options)]) {
      const { verdict, text } = await throughEveryGate(golden, candidate);
      expect([verdict, text]).toEqual(["inconclusive", expect.not.stringMatching(/row is identical|block would fail/)]);
    }
  });
});
