import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { previewJob } from "../../../profile/serve/serve.ts";
import { batchScript } from "../../../profile/serve/slurm/script.ts";
import { order, standIn, traffic, twoPhases } from "../../support/bench.ts";
import { scratch } from "../../support/folders.ts";

const plan = (job, target = {}) => previewJob(order(job, target));
const servers = (job, target = {}) => plan(job, target).stages.flat();
const line = ({ argv }) => argv.join(" ");
const gpus = (job, target = {}) => servers(job, target).map(({ name, env }) => [name, env.CUDA_VISIBLE_DEVICES]);

test("engine settings become flags, and a phase's own win", () => {
  const engine = {
    max_model_len: 1024,
    enforce_eager: true,
    enable_prefix_caching: false,
    disable_log_stats: false,
    seed: 1,
  };
  const workers = { aggregated: { engine: { "max-model-len": 64, seed: null, hf_overrides: { a_b: 1 } } } };
  expect(servers({ workers }, { engine }).map(line)).toEqual([
    "python3 -m vllm.entrypoints.cli.main serve org/model --host 127.0.0.1 --port 8000 --served-model-name org/model " +
      '--max-model-len 64 --enforce-eager --no-enable-prefix-caching --hf-overrides {"a_b":1}',
  ]);
});

test("workers on one machine get GPUs of their own, within those that are visible", () => {
  const resources = { ...twoPhases, decode_workers: 2, gpus_per_node: 2 };
  expect(gpus({ resources }, { env: { CUDA_VISIBLE_DEVICES: "4,5,6,7" } }).slice(0, 3)).toEqual([
    ["local_prefill_w0", "4,5"],
    ["local_decode_w0", "6"],
    ["local_decode_w1", "7"],
  ]);
  expect(gpus({ resources: { ...twoPhases, decode_nodes: 0 } }).slice(0, 2)).toEqual([
    ["local_prefill_w0", "0,1"],
    ["local_decode_w0", "2,3"],
  ]);
  expect(() => plan({ resources }, { env: { CUDA_VISIBLE_DEVICES: "4,5" } })).toThrow("need more GPUs");
});

test("each engine's router is told of every worker", () => {
  const router = (job) => line(servers(job).at(-1)).replaceAll("http://127.0.0.1", "");
  expect(router({ resources: { agg_workers: 2 } })).toContain(
    "vllm_router.launch_router --worker-urls :8020 :8040 --host",
  );
  expect(router({ resources: twoPhases })).toContain("--vllm-pd-disaggregation --prefill :8020 --decode :8040 --host");
  const sglang = { backend: "sglang", resources: twoPhases };
  expect(router(sglang)).toContain(
    "sglang_router.launch_router --pd-disaggregation --prefill :8020 8023 --decode :8040",
  );
  expect(line(servers(sglang)[0])).toContain("--disaggregation-mode prefill --disaggregation-bootstrap-port 8023");
});

test("Dynamo's services come before its workers, and they before its frontend", () => {
  const { stages } = plan({ frontend: "dynamo" });
  expect(stages.map((stage) => stage.map(({ name }) => name))).toEqual([
    ["nats", "etcd"],
    ["local_agg_w0"],
    ["frontend"],
  ]);
  expect(stages[1][0]).toMatchObject({
    health: "http://127.0.0.1:8021/health",
    env: { ETCD_ENDPOINTS: "http://127.0.0.1:8003", NATS_SERVER: "nats://127.0.0.1:8002", DYN_SYSTEM_PORT: "8021" },
  });
});

test("sglang-bench runs 128 prompts at each concurrency, with no warm-up", () => {
  const { rounds } = plan({ benchmark: { ...traffic, type: "sglang-bench", concurrencies: "1x2" } });
  expect(rounds.map(({ warmUp }) => warmUp)).toEqual([undefined, undefined]);
  expect(line(rounds[1].measure)).toContain(
    "--backend sglang-oai --model org/model --host 127.0.0.1 --port 8000 --dataset-name random " +
      "--max-concurrency 2 --num-prompts 128 --random-input-len 128 --random-output-len 32 --random-range-ratio 1 " +
      "--request-rate inf --warmup-requests 0",
  );
});

test.each(["bench_serving.py", "benchmark/server_traffic.py"])("sglang-bench starts SGLang's %s", async (client) => {
  const cwd = scratch();
  mkdirSync(join(cwd, "sglang/benchmark"), { recursive: true });
  writeFileSync(join(cwd, "sglang/__init__.py"), "");
  writeFileSync(join(cwd, "sglang", client), "import sys; print(__name__, *sys.argv[1:3])");
  const [python, ...args] = plan({ benchmark: { ...traffic, type: "sglang-bench" } }).rounds[0].measure.argv;
  expect((await execa(python, args, { cwd })).stdout).toBe("__main__ --backend sglang-oai");
});

test("sa-bench warms up with 2C prompts at rate 250, and measures 10C", () => {
  const benchmark = { ...traffic, type: "sa-bench", client: standIn, concurrencies: [4], req_rate: 5 };
  const [{ warmUp, measure }] = plan({ benchmark, resources: { ...twoPhases, decode_nodes: 2 } }).rounds;
  expect(line(warmUp)).toContain("--max-concurrency 4 --num-prompts 8 --request-rate 250");
  expect(line(warmUp)).not.toContain("--save-result");
  for (const part of [
    "--backend dynamo",
    "--endpoint /v1/completions --tokenizer org/model --dataset-name random",
    "--random-range-ratio 0.8 --max-concurrency 4 --num-prompts 40 --request-rate 5",
    "--ignore-eos --percentile-metrics ttft,tpot,itl,e2el",
    "--result-dir /out/sa-bench_isl_128_osl_32 --result-filename results_concurrency_4_gpus_12_ctx_4_gen_8.json",
    "--trust-remote-code --use-chat-template",
  ])
    expect(line(measure)).toContain(part);
});

test("sa-bench takes a dataset in place of lengths, and its other options", () => {
  const options = {
    custom_tokenizer: "a.B",
    use_chat_template: false,
    reuse_http_connections: true,
    num_warmup_mult: 0,
  };
  const benchmark = {
    type: "sa-bench",
    client: standIn,
    concurrencies: 1,
    dataset_name: "custom",
    dataset_path: standIn,
  };
  const [{ warmUp, measure, result }] = plan({ benchmark: { ...benchmark, ...options } }).rounds;
  expect([warmUp, result]).toEqual([undefined, "sa-bench_custom_stand-in/results_concurrency_1_gpus_4.json"]);
  expect(line(measure)).toMatch(
    /--dataset-path \S+ --max.*--trust-remote-code --custom-tokenizer a.B --reuse-http-connections$/,
  );
});

test.each([
  [undefined, "--random-input-len 128 --random-output-len 32 --random-range-ratio 0 "],
  [0.5, "--random-input-len 96 --random-output-len 24 --random-range-ratio 0.333"],
])("a range ratio of %s means the same lengths to vLLM's client", (random_range_ratio, flags) => {
  expect(line(plan({ benchmark: { ...traffic, random_range_ratio } }).rounds[0].measure)).toContain(flags);
});

test("no two loads share a seed", () => {
  const loads = plan({ benchmark: { ...traffic, concurrencies: "1x2x3" } }).rounds.flatMap((it) => [
    it.warmUp,
    it.measure,
  ]);
  expect(new Set(loads.map((load) => /--seed (\d+)/.exec(line(load))[1])).size).toBe(6);
});

test("the batch script holds the job's directives", () => {
  const slurm = {
    account: "a",
    partition: "p",
    segment: 2,
    exclusive: true,
    directives: { qos: "x y", requeue: true },
  };
  expect(
    batchScript(order({ name: "run", resources: twoPhases, slurm }))
      .split("\n#SBATCH ")
      .slice(1)
      .join(" "),
  ).toContain(
    "--job-name=run --nodes=2 --ntasks=2 --ntasks-per-node=1 --account=a --partition=p --time=01:00:00 " +
      '--output=/out/logs/sweep_%j.log --gpus-per-node=4 --segment=2 --exclusive --qos="x y" --requeue\nexec ',
  );
  expect(batchScript(order({ slurm: { request_gpus: false } }))).not.toMatch(/gpus-per-node|exclusive|account/);
});

test("each process is an srun in the container, with its secrets outside its arguments", () => {
  const job = {
    slurm: { mounts: ["/a:/b"] },
    model: { path: import.meta.dirname, container: "image" },
    resources: { agg_nodes: 2 },
  };
  const [leader, follower] = servers(job, { env: { HF_TOKEN: "not-a-real-token" } });
  expect(line(leader)).toContain(
    "srun --jobid JOB --overlap --nodes 1 --ntasks 1 --nodelist NODE0 " +
      "--container-image image --no-container-entrypoint --no-container-mount-home " +
      `--container-mounts /out:/logs,${import.meta.dirname}:/model,/a:/b env VLLM_HOST_IP=NODE0 python3`,
  );
  expect(leader.env).toEqual({ HF_TOKEN: "not-a-real-token" });
  expect(line(follower)).toContain(
    "serve /model --nnodes 2 --node-rank 1 --master-addr NODE0 --master-port 8022 --headless",
  );
});

test("an unknown variable stays out of srun's arguments, and wins over the image's", () => {
  const [worker] = servers({ slurm: {}, model: { container: "image" } }, { env: { FLAVOUR: "vanilla" } });
  expect(worker.env).toEqual({ FLAVOUR: "vanilla" });
  expect(worker.argv.join(" ")).toMatch(/--container-env=FLAVOUR env (?!.*vanilla)/);
});

test("a batch script exports settings, and no unknown value", () => {
  const exporting = (names) => order({ slurm: { directives: { export: names } } });
  expect(batchScript(exporting("ALL,NCCL_ALGO=Ring"))).toContain("--export=ALL,NCCL_ALGO=Ring");
  expect(() => exporting("ALL,NCCL_ALGO=Ring,FEED=dummy")).toThrow(/slurm.directives.export would put a secret/);
});

test("a TRT-LLM worker is one MPI launch, with its settings in a file", () => {
  const job = {
    backend: "trtllm",
    slurm: {},
    resources: { agg_nodes: 2 },
    workers: { aggregated: { engine: { max_batch_size: 8 } } },
  };
  const [worker, ...others] = plan(job).stages[1];
  expect(others).toEqual([]);
  expect(line(worker)).toMatch(
    /--nodes 2 --ntasks 8 --nodelist NODE0,NODE1 .*--mpi pmix .* trtllm-llmapi-launch python3 -m dynamo.trtllm/,
  );
  expect(worker.files).toEqual({ "logs/trtllm_agg_w0.yaml": '{"max_batch_size":8}' });
});
