import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { compare } from "../../api/compare.ts";
import { promote } from "../../api/promote.ts";
import { fetchRun } from "../../goldens/stores/fetch.ts";
import { small, tokenRun } from "../report/compare/comparisons.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { startHub } from "../support/hub.ts";
import { scaleRows, writeRun } from "../support/runs.ts";
import { startS3 } from "../support/s3.ts";

const make = (options = {}) => writeRun(scratch(), { ...small, ...options });
const [s3, hub, old, next] = await Promise.all([
  startS3(scratch()),
  startHub(),
  make(),
  make({ layers: 3, edit: scaleRows(1, "moe", 1.1), manifest: { provenance: { backend: "vllm", version: "2" } } }),
]);
afterAll(() => Promise.all([s3.stop(), hub.stop()]));
beforeEach(() => {
  const env = { ...s3.env, ...hub.env, HF_HOME: scratch(), GOLDENS_CACHE: scratch() };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
});
const manifestOf = async (location) => readFileSync(join(await fetchRun(location), "manifest.json"), "utf8");
const damage = (folder) => {
  const path = join(folder, "layer-001.safetensors");
  writeFileSync(
    path,
    readFileSync(path).map((byte, at) => (at === 30_000 ? byte ^ 0x40 : byte)),
  );
  return folder;
};

test.each([
  ["a folder", join(scratch(), "golden")],
  ["S3", `${s3.bucket}/golden`],
  ["the Hub", "hf://datasets/team/goldens/golden"],
])("in %s, it shows what changes, keeps the old golden, and can be undone", async (_, golden) => {
  expect(await promote({ run: old, golden, dryRun: true })).toMatchObject({ outcome: "dry run", changes: [] });
  expect(await promote({ run: old, golden })).toMatchObject({ outcome: "promoted", previous: undefined });
  expect(await promote({ run: old, golden })).toMatchObject({ outcome: "unchanged" });
  expect(await promote({ run: next, golden, dryRun: true })).toMatchObject({
    changes: ["it drops blocks: attn of layer 3 and moe of layer 3"],
    provenance: [{ key: "version", before: null, after: "2" }],
    numbers: { origin: { layer: 1, site: "moe" } },
  });
  expect(await manifestOf(golden)).toBe(await manifestOf(old));
  const { previous } = await promote({ run: next, golden });
  expect(await manifestOf(golden)).toBe(await manifestOf(next));
  await promote({ run: previous, golden });
  expect(await manifestOf(golden)).toBe(await manifestOf(old));
});

test("a golden in a store is named as it was given, and never by its cached copy", async () => {
  const [golden, run] = [`${s3.bucket}/named`, await make({ lengths: [7] })];
  await promote({ run: old, golden });
  const candidate = await make({ seed: 1, edit: scaleRows(1, "moe", 1.1) });
  const results = [await compare({ golden, candidate, layers: [1] }), await promote({ run, golden, dryRun: true })];
  expect(results[0].next).toEqual([expect.stringContaining(`export ${golden} --layer 1`)]);
  expect(JSON.stringify(results)).not.toContain(process.env.GOLDENS_CACHE);
});

test("a golden with banks of its own is not told to be a replay", async () => {
  const run = await make({ seed: 1, noise: 0.05, manifest: { kind: "golden" }, facts: () => ({ bank: "another" }) });
  const { stdout } = await goldens(["promote", run, old, "--dry-run"]);
  expect(stdout).toContain("inconclusive: each golden feeds its blocks its own rows");
  expect(stdout).not.toMatch(/replay/i);
});

describe("it changes nothing for", () => {
  const unsound = {
    name: "tp 2",
    blocks: [{ layer: 1, site: "attn", faulty: true, output: { typical: 1, worst: 1 } }],
  };
  test.each([
    ["a replay", () => make({ seed: 1 }), /it is a replay/],
    ["a partial run", () => make({ manifest: { partial: { case: "case-1", reason: "SIGSEGV" } } }), /partial.*SIGSEGV/],
    ["an unsound run", () => make({ manifest: { controls: [unsound] } }), /disagrees with itself/],
    ["a run with NaN", () => make({ edit: scaleRows(1, "attn", Number.NaN) }), /NaN/],
    ["a damaged run", async () => damage(await make()), /damaged/],
    ["a folder that is no run", scratch, /is not a capture/],
  ])("%s", async (_, run, message) => {
    const golden = join(scratch(), "golden");
    await promote({ run: old, golden });
    await expect(promote({ run: await run(), golden })).rejects.toThrow(message);
    expect([readdirSync(dirname(golden)), await manifestOf(golden)]).toEqual([["golden"], await manifestOf(old)]);
  });

  test("a place that holds a replay", async () => {
    await expect(promote({ run: old, golden: await make({ seed: 1 }) })).rejects.toThrow(/holds a replay/);
  });
});

test("an old golden of other prompts can be replaced", async () => {
  const golden = join(scratch(), "golden");
  await promote({ run: await tokenRun(), golden });
  expect(await promote({ run: next, golden })).toMatchObject({
    outcome: "promoted",
    numbers: { problem: expect.any(String) },
  });
});

test("the command replaces the default golden, and prints how to undo it", async () => {
  const cwd = scratch();
  await goldens(["promote", old], { cwd });
  const { stdout, exitCode } = await goldens(["promote", next], { cwd });
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(
    /is now the golden in .goldens.golden\ncovers it drops.*version: unset -> 2.*undo +goldens promote \S+until/s,
  );
});
