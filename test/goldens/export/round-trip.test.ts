import { cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { capture, compare, exportBlocks } from "../../../api/index.ts";
import { sketchRows, sketchScale } from "../../../goldens/export/sketch.ts";
import { readTensorFile } from "../../../goldens/formats/read.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { openRun } from "../../../goldens/open.ts";
import { concatRows } from "../../../goldens/tensor/concat.ts";
import { readValues, tensorFromArray } from "../../../goldens/tensor/values.ts";
import { packageFile } from "../../../harness/package.ts";
import { shellLine } from "../../../harness/shell.ts";
import { cpuEnv, python } from "../../../scripts/environment.mjs";
import { hasShared, scratch } from "../../support/folders.ts";
import { mlaModel, mlaTarget } from "../../support/vllm.ts";

describe.skipIf(!hasShared)("kernels outside vLLM, on exports of its golden", () => {
  const folder = scratch();
  const at = (name) => join(folder, name);
  const judge = (golden, candidate, layers = undefined) =>
    compare({ golden: at(golden), candidate: at(candidate), layers });

  beforeAll(async () => {
    await capture({ ...mlaTarget(), suite: "smoke", steps: 4, out: at("golden") });
    for (const [out, options] of Object.entries({
      "attn.safetensors": { site: "attn" },
      "layer.npz": {},
      "moe.npy": { site: "moe" },
      "case.safetensors": { site: "moe", cases: ["code"] },
      "deep.safetensors": { site: "attn", layers: [0] },
      dump: {},
    }))
      await exportBlocks({ run: at("golden"), layers: [12], out: at(out), ...options });
    await execa(python, [join(import.meta.dirname, "outside_blocks.py"), mlaModel], { cwd: folder, env: cpuEnv });
  });

  test("the example's commands pass a healthy kernel, and name a broken expert", async () => {
    const cwd = scratch();
    symlinkSync(packageFile("examples/kernel/moe_block.py"), join(cwd, "moe_block.py"));
    writeFileSync(join(cwd, "goldens"), `exec ${shellLine([process.execPath, packageFile("dist/cli.js")])} "$@"`, {
      mode: 0o755,
    });
    const env = {
      ...cpuEnv,
      GOLDEN: at("golden"),
      MODEL: mlaModel,
      PATH: `${cwd}:${dirname(python)}:${process.env.PATH}`,
    };
    const results = [];
    for (const [, script] of readFileSync(packageFile("examples/kernel/README.md"), "utf8").matchAll(
      /```sh\n(.*?)```/gs,
    ))
      results.push(await execa("sh", ["-ec", script], { cwd, env, reject: false }));
    expect(results).toMatchObject([
      { exitCode: 0, stdout: expect.stringContaining("PASS  1 block") },
      { exitCode: 1, stdout: expect.stringMatching(/FAIL {2}layer 12 moe.*\n.*expert 4\b/) },
    ]);
  });

  test.each(["every.safetensors", "kept.safetensors", "copy.safetensors", "bare.npy", "bare.pt", "both-ends.pt"])(
    "healthy attention saved as %s passes against the export and against the golden",
    async (name) => {
      for (const result of [await judge("attn.safetensors", name), await judge("golden", name, [12])]) {
        expect(result).toMatchObject({ verdict: "pass", blocks: [{ layer: 12, site: "attn", pinned: true }] });
        expect(result.blocks[0].output.error).toBeGreaterThan(0);
      }
    },
  );

  test.each([
    ["layer.npz", "layer-out.npz"],
    ["golden", "layer-out.npz", [12]],
    ["moe.npy", "moe-out.npy"],
    ["golden", "moe-out.npy", [12]],
    ["case.safetensors", "case-out.npy"],
    ["dump", "dump-copy"],
    ["golden", "dump-copy"],
    ["deep.safetensors", "heads.safetensors"],
    ["golden", "heads.safetensors", [0]],
  ])("%s passes %s", async (golden, candidate, layers) => {
    expect(await judge(golden, candidate, layers)).toMatchObject({ verdict: "pass", findings: [] });
  });

  test.each([
    ["attn.safetensors", "onset.safetensors", "attn", /gain of 1\.2.* from position 100 on/],
    ["attn.safetensors", "beside-stale.safetensors", "attn", /gain of 1\.2.* every row/],
    ["dump", "dump-bad", "moe", /gain of 1\.1.* every row/],
    ["deep.safetensors", "bad-head.npy", "attn", /the fault is in the kernel.*head 2\b/],
  ])("%s fails %s", async (golden, candidate, site, message) => {
    const { verdict, origin, findings } = await judge(golden, candidate);
    expect([verdict, origin.site, findings[0].message]).toEqual(["fail", site, expect.stringMatching(message)]);
  });

  test("the output for another export is called unrelated, and a fault is not", async () => {
    const unrelated = expect.stringContaining("unrelated");
    await exportBlocks({ run: at("golden"), layers: [11], site: "moe", out: at("other.safetensors") });
    expect((await judge("other.safetensors", "moe-out.npy")).notes).toContainEqual(unrelated);
    expect((await judge("attn.safetensors", "onset.safetensors")).notes).not.toContainEqual(unrelated);
  });

  test("a wrong row that the golden did not keep whole is found by its sketch", async () => {
    const { verdict, findings } = await judge("golden", "one-row.safetensors", [12]);
    const position = readFileSync(at("one-row.json"), "utf8");
    expect([verdict, findings[0].message]).toEqual(["fail", expect.stringContaining(`position ${position}`)]);
  });

  test.each([
    ["only-input", /lacks the output of layer 12 attn/],
    ["no-output", /lacks the output of layer 12 attn/],
    ["short", /cannot be the output.*Save floats of shape \[\d+, 128\] or \[\d+, 128\]/],
    ["transposed", /cannot be the output/],
    ["integers", /I16.*cannot be the output/],
    ["two", /several tensors that could be the output/],
    ["other-input", /is not the golden's input/],
  ])("%s is refused", async (name, message) => {
    await expect(judge("attn.safetensors", `${name}.safetensors`)).rejects.toThrow(message);
    await expect(judge("golden", `${name}.safetensors`, [12])).rejects.toThrow(/safetensors/);
  });

  test("two results in one file are refused, so that neither goes unjudged", async () => {
    const { tensors } = readTensorFile(at("deep.safetensors"));
    const scaled = async (name) => {
      const values = Float32Array.from(await readValues(tensors.get(name)), (value) => 1.001 * value);
      return [name, tensorFromArray(values, tensors.get(name).shape)];
    };
    await writeTensorFile(at("two.pt"), new Map(await Promise.all(["kernel_output", "mha_output"].map(scaled))));
    await expect(judge("deep.safetensors", "two.pt")).rejects.toThrow("one at a time");
  });

  test("an answer to only a part of an export never passes", async () => {
    expect((await judge("layer.npz", "moe-out.npy")).summary).toMatch(/it lacks attn of layer 12/);
    cpSync(at("dump-copy"), at("dump-short"), { recursive: true });
    rmSync(at("dump-short/attn_layer12_call1.pt"));
    await expect(judge("dump", "dump-short")).rejects.toThrow("lacks attn_layer12_call1.pt");
    await expect(judge("golden", "every.safetensors")).rejects.toThrow(/--layer/);
  });

  test("sketches made here are the probe's", async () => {
    const { rows } = await (await openRun(at("golden"))).readBlock({ layer: 12, site: "attn" });
    const scale = await sketchScale(concatRows(rows.bankOutput.map(({ tensor }) => tensor)));
    const made = await readValues(await sketchRows(rows.output[0].tensor, scale, 8));
    const stored = await readValues(rows.outputSketch[0].tensor);
    for (const [row, position] of rows.output[0].positions.entries())
      for (let at = 0; at < 8; at++) expect(made[8 * row + at]).toBeCloseTo(stored[8 * position + at], 2);
  });

  test("an export replaces only an earlier export's file", async () => {
    const into = (out, options = {}) => exportBlocks({ run: at("golden"), layers: [12], out: at(out), ...options });
    await expect(into("golden/layer-012.safetensors")).rejects.toThrow(/inside the run/);
    await expect(into("golden")).rejects.toThrow(/not empty/);
    await expect(into("every.safetensors")).rejects.toThrow(/not an earlier export/);
    await expect(into("bare.npy", { site: "moe" })).rejects.toThrow(/not an earlier export/);
    await expect(into("new.npy")).rejects.toThrow(/holds one block/);
    await expect(into("new.json")).rejects.toThrow(/cannot tell a format/);
    await expect(into("new.pt", { site: "mlp" })).rejects.toThrow(/no mlp block \(it has attn and moe\)/);
    await expect(into("new.pt", { cases: ["nothing"] })).rejects.toThrow(/no case "nothing"/);
    await into("new.pt");
    await into("new.pt", { layers: [11, 12] });
    expect((await openRun(at("new.pt"))).blocks).toHaveLength(4);
    await expect(judge("moe.npy", "new.pt")).resolves.toMatchObject({ summary: expect.stringMatching(/export's own/) });
  });
});
