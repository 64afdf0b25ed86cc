import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { capture, compare } from "../../api/index.ts";
import { listsOf } from "../../goldens/logprobs/top-table.ts";
import { openStoredRun } from "../../goldens/run-folder/open.ts";
import { packageFile } from "../../harness/package.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { blamed } from "../support/sweep/run.ts";
import { cpuTarget, flagsOf, makeTinyModels, newestVllmEnv, runnerV2Env } from "../support/vllm.ts";

const [models, project] = [scratch(), scratch()];
const model = join(models, "llama");
const golden = join(project, ".goldens", "golden");
const attentionFault = [{ kind: "gain", layer: 12, module: "self_attn.o_proj", by: 1.05 }];
let run: Awaited<ReturnType<typeof openStoredRun>>;

async function replay(settings, options = {}) {
  const { path: candidate, manifest } = await capture({
    ...cpuTarget(settings),
    replay: golden,
    out: join(scratch(), "run"),
    ...options,
  });
  return { manifest, ...(await compare({ golden, candidate })) };
}

const scheduleOf = ({ cases }, name) => cases.find((facts) => facts.name === name).schedule;

beforeAll(async () => {
  await makeTinyModels(models, "llama:14");
  const made = await goldens(["capture", ...flagsOf(cpuTarget({ model })), "--steps", "6", "--controls", "1"], {
    cwd: project,
  });
  expect(made).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("28 blocks") });
  expect(made.stderr).toMatch(/will take about .*B\nloading/);
  run = await openStoredRun(golden);
});

describe("a golden of a dense model", () => {
  test("holds what vLLM itself reports when nothing is recorded", async () => {
    const { python, engine, env } = cpuTarget();
    const { promptIds, tokens, top } = run.generations.find(({ name }) => name === "prose");
    const out = join(scratch(), "plain.json");
    const script = [
      packageFile("test/support/plain_logprobs.py"),
      model,
      JSON.stringify(engine),
      JSON.stringify(promptIds),
      "6",
      out,
    ];
    await execa(python, script, { env: { ...env, VLLM_ENABLE_V1_MULTIPROCESSING: "0" } });
    const plain = JSON.parse(readFileSync(out, "utf8"));
    expect(tokens).toEqual(plain.tokens);
    for (const [step, { logprobs }] of listsOf(top).entries())
      expect([...logprobs]).toEqual(
        Object.values(plain.tops[step])
          .sort((a, b) => b - a)
          .slice(0, 50),
      );
  });

  test("reaches each edge that the default suite claims", async () => {
    const { manifest } = run;
    expect(scheduleOf(manifest, "long").chunks).toEqual([256, 256, 65]);
    expect(scheduleOf(manifest, "warm-cache").cached).toBe(128);
    expect(manifest.batches).toHaveLength(12);
    expect(manifest.batches.filter(({ state }) => state !== "formed")).toEqual([]);
    expect(scheduleOf(manifest, "long").recycledPages).toBeGreaterThan(0);
    expect(scheduleOf(manifest, "prose-again").cached).toBe(0);
    const { outputSketch } = (await run.readBlock({ layer: 3, site: "attn" })).rows;
    expect(outputSketch.map(({ positions }) => positions.length)).toEqual(
      manifest.cases.map(({ promptLength }) => promptLength + 5),
    );
  });

  test("records its provenance and a sound control", () => {
    expect(run.manifest.provenance).toMatchObject({
      "vllm.version": "0.32.0",
      "chosen.attention": "CPU_ATTN",
      "chosen.runner": "V1",
      "engine.dtype": "bfloat16",
    });
    expect(run.manifest.provenance["model.tokenizer"]).toMatch(/^[\da-f]{16}$/);
    expect(run.manifest.controls.map(({ name }) => name)).toEqual(["all cases batched"]);
    expect(run.manifest.controls[0].blocks.filter(({ faulty }) => faulty)).toEqual([]);
  });

  test("is never overwritten", async () => {
    const again = await goldens(["capture", "--model", model], { cwd: project });
    expect(again).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("goldens promote") });
  });
});

describe("a replay", () => {
  test("passes with other chunks", async () => {
    const { verdict, manifest, provenance } = await replay({ engine: { max_num_batched_tokens: 100 } });
    expect(scheduleOf(manifest, "long").chunks).toEqual([100, 100, 100, 100, 100, 77]);
    expect(provenance).toContainEqual({ key: "engine.max_num_batched_tokens", before: "256", after: "100" });
    expect(verdict).toBe("pass");
  });

  test("passes with tensor and pipeline parallelism at once, on runner V2", async () => {
    const { verdict, manifest } = await replay({
      engine: { tensor_parallel_size: 2, pipeline_parallel_size: 2 },
      env: runnerV2Env,
    });
    expect(manifest.provenance["chosen.runner"]).toBe("V2");
    expect(verdict).toBe("pass");
  });

  test("fails at a planted fault, and the command line finds the runs by itself", async () => {
    const made = await goldens(["capture", "--replay", ...flagsOf(cpuTarget({ plant: attentionFault }))], {
      cwd: project,
    });
    expect(made.exitCode).toBe(0);
    const all = await goldens(["compare", "--json", "-"], { cwd: project });
    expect(all.exitCode).toBe(1);
    expect(JSON.parse(all.stdout)).toMatchObject({ verdict: "fail", origin: { layer: 12, site: "attn" } });
    const one = await goldens(["compare", "--layer", "12"], { cwd: project });
    expect(one.stdout).toMatch(/^FAIL {2}layer 12 attn is wrong by itself.*\n +a gain of 1\.0[45]\d in every row/);
    expect((await goldens(["compare", "--layer", "3,13"], { cwd: project })).exitCode).toBe(0);
  });

  test("on the newest vLLM passes through its Transformers backend, and fails at a fault there", async () => {
    const healthy = await replay({ env: newestVllmEnv });
    expect(healthy.manifest.provenance).toMatchObject({
      "vllm.version": "0.36.0",
      "chosen.model": expect.stringContaining("Transformers"),
    });
    expect(healthy.verdict).toBe("pass");
    expect(blamed(await replay({ env: newestVllmEnv, plant: attentionFault }))).toEqual(["layer 12 attn"]);
  });

  // Like ssh, the prefix joins its words for a second shell, and greets. Behind it the runs and the package are hidden.
  test.skipIf(process.getuid() !== 0)("runs through a launch prefix with no shared folder", async () => {
    const [remote, out] = [join(scratch(), "remote"), scratch()];
    const hide = [project, out, packageFile("")].map((folder) => `mount -t tmpfs none '${folder}'`).join(" && ");
    writeFileSync(remote, `echo Welcome; cd /; exec unshare --mount sh -c "${hide} && $*"`);
    const { verdict } = await replay({ launch: ["sh", remote] }, { out: join(out, "run") });
    expect(existsSync(join(out, "run", "manifest.json"))).toBe(true);
    expect(verdict).toBe("pass");
  });
});
