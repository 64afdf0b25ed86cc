import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { capture, compare } from "../../api/index.ts";
import { Recording } from "../../capture/recording.ts";
import { planReplay, replayExchanges } from "../../capture/replay.ts";
import { openStoredRun } from "../../goldens/run-folder/open.ts";
import { writeManifest } from "../../goldens/run-folder/write.ts";
import { packageFile } from "../../harness/package.ts";
import { scratch } from "../support/folders.ts";
import { blamed } from "../support/sweep/run.ts";
import { cpuTarget, makeTinyModels, newestVllmEnv, processesWith, runnerV2Env } from "../support/vllm.ts";

const folder = scratch();
const [dense, withMtp] = [join(folder, "dense"), join(folder, "with-mtp")];
const mixed = ["mixed-64", "mixed-65", "mixed-warm", "warm-cache", "mixed-prose"];
const unformed = ({ batches }) => batches.filter(({ state }) => state !== "formed").map(({ kind }) => kind);

async function replay(golden, settings, { onProgress = undefined, ...scope } = {}) {
  const out = join(scratch(), "run");
  const { manifest } = await capture({ ...cpuTarget(settings), replay: golden, out, onProgress, ...scope });
  return { manifest, out, ...(await compare({ golden, candidate: out, ...scope })) };
}

beforeAll(async () => {
  await makeTinyModels(folder, "llama:4", "glm4_moe:4");
  await execa(cpuTarget().python, [packageFile("test/support/with_mtp.py"), join(folder, "glm4_moe")]);
  const engine = { max_num_batched_tokens: 272 };
  await capture({ ...cpuTarget({ model: join(folder, "llama"), engine }), steps: 8, out: dense });
});

test("a replay of one case or layer takes the golden's chunk size, unless it is given another", async () => {
  const golden = await openStoredRun(dense);
  const chunkFor = async (scope, engine = {}) => {
    const recording = new Recording(scratch(), { backend: "vllm", model: "m", engine, env: {} });
    for await (const { request } of replayExchanges(recording, await planReplay({ golden, taps: {}, ...scope })))
      if (request.op === "load") return request.arguments.max_num_batched_tokens;
  };
  expect([await chunkFor({ cases: ["prose"] }), await chunkFor({ layers: [1] })]).toEqual([272, 272]);
  expect(await chunkFor({}, { max_num_batched_tokens: 100 })).toBe(100);
});

describe("batches", () => {
  const plant = [{ kind: "keys-of-first-prefill", layer: 2, module: "self_attn" }];

  test("a kernel that reads a later prefill's keys from the start of the batch is located", async () => {
    // This config promises an indexer that the engine does not show, as after a rename.
    const result = await replay(dense, { plant, engine: { hf_overrides: { index_topk: 48 } } });
    expect(blamed(result)).toEqual(["layer 2 attn"]);
    expect(result.findings[0].message).toMatch(/only in batches/);
    expect(result.account.filter(({ state }) => state === "unchecked")).toMatchObject([
      { what: "the candidate", why: expect.stringMatching(/sparse, and no indexer's selection was found/) },
    ]);
  });

  test("so it is with two pipeline stages", async () => {
    const settings = { plant, engine: { pipeline_parallel_size: 2 }, env: runnerV2Env };
    const result = await replay(dense, settings, { layers: [0, 1, 2, 3], cases: mixed });
    expect([blamed(result), unformed(result.manifest)]).toEqual([["layer 2 attn"], []]);
  });

  test("every kind forms on four stages with asynchronous scheduling, and one that did not is no pass", async () => {
    const engine = { pipeline_parallel_size: 4, async_scheduling: true };
    const scope = { tokensOnly: true, cases: mixed };
    const env = { ...newestVllmEnv, KEEP_ASYNC_SCHEDULING: "1" };
    const { manifest, verdict, out } = await replay(dense, { plant: [], engine, env }, scope);
    expect([manifest.provenance["engine.async_scheduling"], unformed(manifest), verdict]).toEqual(["true", [], "pass"]);

    manifest.batches.find(({ kind }) => kind === "mixed batches").state = "missed";
    await writeManifest(out, manifest);
    expect(await compare({ golden: dense, candidate: out, ...scope })).toMatchObject({
      verdict: "inconclusive",
      summary: expect.stringMatching(/mixed batches.*ran no such step/),
    });
  });
});

describe("ngram drafts", () => {
  const engine = { speculative_config: { method: "ngram", num_speculative_tokens: 3, prompt_lookup_max: 3 } };

  test("a healthy port passes, with drafts accepted and rejected", async () => {
    const { verdict, manifest, tokens } = await replay(dense, { engine });
    expect([verdict, tokens.stepsCompared, unformed(manifest)]).toEqual(["pass", 88, []]);
    expect(manifest.batches.map(({ kind }) => kind)).toEqual(
      expect.arrayContaining(["drafts that are accepted", "drafts that are rejected"]),
    );
  });

  test("a fault in the steps that verify them is located, and called so", async () => {
    const fault = (layer, from) => ({ kind: "verify-steps", layer, module: "self_attn", from, by: 1.05 });
    const result = await replay(dense, { engine, plant: [fault(1, 0), fault(3, 1)] });
    expect(blamed(result)).toEqual(["layer 1 attn", "layer 3 attn"]);
    expect(result.findings[0].message).toMatch(/gain of 1\.0[45]\d in decode steps that verify drafts only/);
    expect(result.findings[1].message).toMatch(/the drafts' rows of steps that verify drafts only/);
  });
});

/** The local addresses, in the kernel's hexadecimal, that the processes with this variable listen on. */
function listeners(marker) {
  const link = (path) => {
    try {
      return readlinkSync(path);
    } catch {
      return "";
    }
  };
  const sockets = processesWith(marker).flatMap((pid) =>
    readdirSync(`/proc/${pid}/fd`).map((fd) => link(`/proc/${pid}/fd/${fd}`)),
  );
  return ["tcp", "tcp6"]
    .flatMap((table) => readFileSync(`/proc/net/${table}`, "utf8").trim().split("\n"))
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === "0A" && sockets.includes(`socket:[${fields[9]}]`))
    .map((fields) => fields[1].split(":")[0]);
}

describe("a golden with an MTP layer", () => {
  const engine = { speculative_config: { method: "mtp", num_speculative_tokens: 2 }, block_size: 64 };
  // No prompt is cut into chunks, at whose ends runner V1 gives the drafter a wrong token.
  const target = cpuTarget({ model: join(folder, "glm4_moe"), engine: { ...engine, max_num_batched_tokens: 1024 } });
  beforeAll(() => capture({ ...target, steps: 6, out: withMtp }));

  test("judges that layer's blocks, also on the newest vLLM with asynchronous scheduling", async () => {
    const plant = [{ kind: "gain", layer: "mtp", module: "mlp", by: 1.05 }];
    const env = { ...newestVllmEnv, KEEP_ASYNC_SCHEDULING: "1" };
    const port = { engine: { ...engine, async_scheduling: true }, plant, env };
    const result = await replay(withMtp, port, { cases: mixed });
    expect([blamed(result), unformed(result.manifest)]).toEqual([["layer 3 moe"], []]);
    expect(result.coverage.blocks).toEqual({ checked: 8, total: 8 });
  });

  test("is replayed with data and expert parallelism, on loopback alone, and one rank's fault is located", async () => {
    const addresses = new Set();
    const onProgress = (status) => {
      if (status.includes("faults from noise"))
        for (const address of listeners(`RUN=${folder}`)) addresses.add(address);
    };
    const settings = {
      engine: { ...engine, data_parallel_size: 2, enable_expert_parallel: true },
      env: { RUN: folder },
      plant: [{ kind: "gain", layer: 1, module: "self_attn", by: 1.05, rank: 1 }],
    };
    const result = await replay(withMtp, settings, { onProgress });
    expect(blamed(result)).toEqual(["layer 1 attn"]);
    expect(result.findings[0].message).toMatch(/cases on data-parallel rank 1 only/);
    expect([[...addresses], processesWith(`RUN=${folder}`)]).toEqual([["0100007F"], []]);
  });
});
