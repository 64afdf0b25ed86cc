import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { benchAllReduce } from "../../../api/bench.ts";
import { project } from "../../support/bench.ts";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";
import { cpuTarget } from "../../support/vllm.ts";

const fourGpus = (env = {}, settings = {}) =>
  project({ serve: null, allreduce: { tp: 4, ...settings }, env: { CUDA_VISIBLE_DEVICES: "0,1,2,3", ...env } });

/** Makes rank 1 add 1 to one value of every all-reduce of 3 tokens. */
const faultyReduce = `
import os
if os.environ.get("RANK") == "1":
    import vllm.distributed as d
    healthy = d.tensor_model_parallel_all_reduce
    def faulty(x):
        y = healthy(x)
        y[0, 0] += len(x) == 3
        return y
    d.tensor_model_parallel_all_reduce = faulty
`;

test("two real CPU ranks give exact sums, and a planted error in one value is found", async () => {
  const folder = scratch();
  mkdirSync(join(folder, "model"));
  writeFileSync(join(folder, "model", "config.json"), '{"text_config": {"hidden_size": 96}}');
  writeFileSync(join(folder, "sitecustomize.py"), faultyReduce);
  const { verdict, sizes } = await benchAllReduce({
    ...cpuTarget({ model: join(folder, "model"), env: { PYTHONPATH: folder } }),
    out: join(folder, "out"),
    settings: { tp: 2, device: "cpu", backend: "gloo", num_tokens: [8, 3], warmup_iters: 1, repeats: 2 },
  });
  expect(verdict).toBe("fail");
  expect(sizes).toMatchObject([
    { tokens: 8, bytes: 8 * 96 * 2, backend: "gloo", wrongValues: 0 },
    { tokens: 3, wrongValues: 3 * 20 },
  ]);
  expect(sizes[0].samplesUs.filter((us) => us > 0)).toHaveLength(2);
  expect(
    (await execa("sha256sum", ["-c", "provenance/model-config.sha256"], { cwd: join(folder, "out") })).stdout,
  ).toMatch(/OK$/);
});

test("latency is the slowest rank's median, and bandwidths follow nccl-tests", async () => {
  const { options } = await fourGpus({}, { num_tokens: "8 16" });
  const { sizes } = await benchAllReduce(options);
  expect(sizes[0]).toMatchObject({ bytes: 32768, samplesUs: [20, 16, 40], latencyUs: 20 });
  expect(sizes[0].algorithmBandwidth).toBeCloseTo(1.6384, 6);
  expect(sizes[1].busBandwidth).toBeCloseTo(2 * 1.6384 * 1.5, 6);
});

test("the log, the provenance and the checksums describe the run, wherever the folder is moved", async () => {
  const { folder, options, entries } = await fourGpus();
  const { stdout, exitCode } = await goldens(["bench", "allreduce", "--backend", "flashinfer", "--out", options.out], {
    cwd: folder,
  });
  expect([exitCode, entries()[0].flashinfer]).toEqual([0, "trtllm"]);
  expect(entries()[0].args.join(" ")).toMatch(
    /--nproc_per_node=4 .*store_type=file .*--num-tokens 8 .*--warmup-iters 3 --repeats 10/,
  );
  expect(stdout).toContain("nccl, not flashinfer");
  const moved = `${options.out}-moved`;
  renameSync(options.out, moved);
  expect(readFileSync(join(moved, "logs/profile.log"), "utf8")).toMatch(
    /PROFILE_LAUNCH_ECHO host=box gpus=4 .*runtime=vllm-9.9\+cuda-12.9 .*hard_limit_s=630 gpu_hours_at_most=0.70\nSTART_UTC=\S+:\d\dZ\n0, H20.*END_UTC=\S+\nALLREDUCE_PROFILE_COMPLETE tp=4 tokens=8\n$/s,
  );
  expect(readFileSync(join(moved, "provenance/vllm-source.commit"), "utf8")).toBe("abc-dirty\n");
  expect((await execa("sha256sum", ["-c", "artifacts.sha256"], { cwd: moved, lines: true })).stdout).toEqual([
    "raw/allreduce-tp4.json: OK",
    ...["goldens.commit", "gpus.csv", "pip-freeze.txt", "source.sha256", "vllm-source.commit"].map(
      (name) => `provenance/${name}: OK`,
    ),
  ]);
});

test("wrong sums exit 1, and the run is not called complete", async () => {
  const { folder } = await fourGpus({ FAULT: "sums" });
  const { stdout, stderr, exitCode } = await goldens(["bench", "allreduce"], { cwd: folder });
  expect([exitCode, stdout]).toEqual([1, expect.stringMatching(/^FAIL.*3 values wrong/s)]);
  expect(stderr).not.toContain("COMPLETE");
});

test.each([
  [{ CUDA_VISIBLE_DEVICES: "0,1" }, {}, "must list exactly 4 GPUs, but lists 2"],
  [{ CUDA_VISIBLE_DEVICES: "0,1,2,3,4" }, { tp: 5 }, "tp 5 needs as many GPUs, but torch sees 4"],
  [{}, { tp: undefined }, "tp is required"],
  [{}, { tp: 1, backend: "gloo" }, /tp: .*backend gloo does not run on a GPU/s],
  [{ FAULT: "hang" }, { timeout_secs: 1 }, "torchrun ran past its limit of 1 s"],
  [{ FAULT: "silent" }, {}, "the worker's result"],
])("with %j and %j there is no result: %s", async (env, settings, message) => {
  const { options, survivors } = await fourGpus(env, settings);
  await expect(benchAllReduce(options)).rejects.toThrow(message);
  expect([existsSync(join(options.out, "artifacts.sha256")), survivors()]).toEqual([false, []]);
});

test("an earlier run's result cannot pass for a new one", async () => {
  const { options } = await fourGpus();
  await benchAllReduce(options);
  await expect(benchAllReduce(options)).rejects.toThrow("is not empty");
});
