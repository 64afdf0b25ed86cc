import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { engineAssignment, layerList } from "../../cli/arguments.ts";
import { resolveTarget } from "../../harness/config/resolve-target.ts";
import { packageFile } from "../../harness/package.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { scaleRows, writeRun } from "../support/runs.ts";

test("layers are given singly, as ranges or as lists", () => {
  expect(["12", "10-12", "3,12", "3, 5-6"].map((text) => layerList(text))).toEqual([
    [12],
    [10, 11, 12],
    [3, 12],
    [3, 5, 6],
  ]);
  for (const text of ["", "x", "5-3", "1.5", "0-999999999"]) expect(() => layerList(text)).toThrow(/Give layers as/);
});

test("engine arguments keep their types", () => {
  const given = ["a=2", "b=True", "c=fp8", 'd={"e":[1]}', "d.f=null", "max-model-len=8", "revision=1234e56"];
  const engine = given.reduce((earlier, text) => engineAssignment(text, earlier), {});
  expect(resolveTarget({ folder: "." }, { engine }).engine).toEqual({
    a: 2,
    b: true,
    c: "fp8",
    d: { e: [1], f: null },
    max_model_len: 8,
    revision: "1234e56",
  });
  expect(() => engineAssignment("d={e:1}")).toThrow(/not valid JSON/);
});

test.each([
  [["compare", "--nonsense"], /unknown option/],
  [["compare"], /there is no golden in .goldens\/golden. Make one with `goldens capture`/],
  [["compare", "nowhere", "nothing"], /nowhere/],
  [["compare", "one"], /both the golden and the candidate/],
  [["compare", "--tolerance", "2"], /percentage such as 2%/],
  [["verify", "nowhere"], /nowhere does not exist/],
  [["verify", "."], /is not a capture/],
  [["drift", "--last", "0"], /at least 1/],
  [["capture"], /no model is named/],
  [["capture", "--model", "m", "--layer", "3"], /Add --replay/],
  [["capture", "--model", "m", "--window"], /Add --replay/],
  [["capture", "--model", "m", "--reference", "--controls", "1"], /--controls and --production do not apply/],
  [["capture", "--reference", "--server", "http://127.0.0.1:1"], /--reference and --window do not apply/],
  [["capture", "--model", "m", "--steps", "0"], /at least one step/],
  [["bench", "allreduce", "--tp", "2", "--device", "cpu", "--out", "s3://b/run"], /--out takes a path on this machine/],
  [["capture", "--model", "m", "--suite", "none"], /neither a file nor one of smoke, default, full/],
])("%j exits 2 and says why", async (args, message) => {
  expect(await goldens(args, { cwd: scratch() })).toMatchObject({
    exitCode: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test("a folder with other files is never taken for a run's", async () => {
  const out = scratch();
  writeFileSync(join(out, "thesis.tex"), "");
  expect((await goldens(["capture", "--model", "m", "--out", out])).stderr).toMatch(/holds files that are not a run/);
});

test("the exit code is the verdict, and a run's text cannot drive the terminal", async () => {
  const golden = await writeRun(scratch(), { layers: 2 });
  const codeFor = async (options) =>
    goldens(["compare", golden, await writeRun(scratch(), { layers: 2, seed: 1, ...options })]);
  const passed = await codeFor({ manifest: { notes: ["\x1b]0;owned\x07"], provenance: { gpus: "\x1b[2J" } } });
  expect([passed.exitCode, passed.stdout.includes("\x1b")]).toEqual([0, false]);
  expect((await codeFor({ edit: scaleRows(1, "moe", 2) })).exitCode).toBe(1);
  expect((await codeFor({ layers: 1 })).exitCode).toBe(3);
  expect((await goldens(["inspect", golden, "--layer", "1"])).stdout).toMatch(
    /2 cases, 4 blocks.*layer 1 moe expertIds +I32 +\[204, 2\]/s,
  );
  expect((await goldens(["verify", golden])).stdout).toMatch(/3 files .* match their checksums/);
});

test("a dotted --engine key keeps the other fields that the config gives its argument", () => {
  const config = { folder: ".", engine: { hf_overrides: { index_topk: 64, rope: { theta: 1 } }, revision: "abc" } };
  const engine = engineAssignment("revision=None", engineAssignment("hf_overrides.rope.factor=2"));
  expect(resolveTarget(config, { engine }).engine).toEqual({
    hf_overrides: { index_topk: 64, rope: { theta: 1, factor: 2 } },
    revision: null,
  });
});

test("a model's folder in a run's place is called a model", async () => {
  const [golden, model] = [await writeRun(scratch(), { layers: 2 }), scratch()];
  copyFileSync(join(golden, "layer-000.safetensors"), join(model, "model.safetensors"));
  writeFileSync(join(model, "config.json"), '{ "model_type": "llama" }');
  expect((await goldens(["compare", golden, model])).stderr).toContain(`${model} is a model, not a run`);
});

test("under an address-space limit, the error names a setting that works", async () => {
  const command = ["-c", 'ulimit -v 6000000 && exec node "$0" compare --example', packageFile("dist/cli.js")];
  const refused = await execa("sh", command, { reject: false });
  const [, setting] = /set NODE_OPTIONS=(\S+)\./.exec(refused.stderr);
  const { stdout } = await execa("sh", command, { reject: false, env: { NODE_OPTIONS: setting } });
  expect([refused.exitCode, stdout]).toEqual([2, expect.stringContaining("layer 12 moe")]);
});

test("a capture refuses an address-space limit that its calibration would exceed, before any engine starts", async () => {
  const script = 'ulimit -v 30000000 && exec node "$0" capture --model any --python /no/such/python';
  const { stderr } = await execa("sh", ["-c", script, packageFile("dist/cli.js")], { cwd: scratch(), reject: false });
  expect(stderr).toContain("ulimit -v");
});
