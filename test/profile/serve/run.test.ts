import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { expect, test, vi } from "vitest";
import { benchServe } from "../../../api/bench.ts";
import { project, standIn, traffic, twoPhases } from "../../support/bench.ts";
import { goldens } from "../../support/cli.ts";

const torch = { profiling: { type: "torch", aggregated: {} } };
const token = "not-a-real-token";

test("profiling starts on every worker after the warm-up, and stops after the traffic", async () => {
  const profiling = { type: "torch", prefill: {}, decode: {} };
  const serve = {
    resources: { ...twoPhases, decode_workers: 2 },
    profiling,
    benchmark: { ...traffic, concurrencies: "1x2" },
  };
  const { options, events, survivors } = await project({ serve });
  const { rounds, profiles, provenance } = await benchServe(options);
  expect(events().join(" ")).toBe(
    "server server server server unsaved start start start measure unsaved measure stop stop stop",
  );
  expect(rounds.map(({ completed }) => completed)).toEqual([10, 20]);
  expect(profiles.map((path) => path.replace(/\/\d+\..*/, ""))).toEqual([
    "profiles/decode/w0",
    "profiles/decode/w1",
    "profiles/prefill/w0",
  ]);
  expect(provenance["vllm.version"]).toBe("9.9");
  expect(survivors()).toEqual([]);
});

test("SGLang's refusal to stop is ignored, and its figures get vLLM's names", async () => {
  const { options } = await project({
    serve: { ...torch, backend: "sglang", benchmark: { ...traffic, type: "sglang-bench" } },
  });
  const onNotice = vi.fn();
  const { rounds } = await benchServe({ ...options, onNotice });
  expect(rounds[0].figures).toEqual({ output_throughput: 80, total_token_throughput: 400, median_e2el_ms: 7 });
  expect(onNotice).not.toHaveBeenCalled();
});

test.each([
  ["crash", /local_agg_w0 exited with code 1.*CUDA out of memory \(token \[hidden\]\)/s, false],
  ["unhealthy", /was not ready after 3 s .*HTTP 500/, false],
  ["404", /profiling did not start .*nsys-time/, true],
  ["client", /vllm-bench at concurrency 2 exited with code 3/, true],
  ["hang", /ran past its limit of 3 s/, true],
  ["requests", /only 19 of 20 requests succeeded/, true],
  ["no profile", /wrote no profile to .*profiles\/agg\/w0/, true],
])("a fault (%s) is an error that leaves nothing running", async (FAULT, message, stopped) => {
  const limits = { unhealthy: { startup_timeout_secs: 3 }, hang: { benchmark: { ...traffic, timeout_secs: 3 } } }[
    FAULT
  ];
  const { options, events, survivors, written } = await project({
    serve: { ...torch, ...limits },
    env: { FAULT, HF_TOKEN: token },
  });
  await expect(benchServe(options)).rejects.toThrow(message);
  expect(events().includes("stop")).toBe(stopped);
  expect(survivors()).toEqual([]);
  expect(written()).not.toContain(token);
});

test("a port in use, a used folder and a missing interpreter stop the job before any server", async () => {
  const { options, port, events } = await project();
  const squatter = createServer().listen(port, "127.0.0.1");
  await once(squatter, "listening");
  await expect(benchServe(options).finally(() => squatter.close())).rejects.toThrow(
    `127.0.0.1:${port}, which local_agg_w0 needs, is in use`,
  );
  await expect(benchServe(options)).rejects.toThrow("is not empty");
  await expect(benchServe({ ...options, out: `${options.out}2`, python: "/no/python" })).rejects.toThrow(
    /could not start .*ENOENT/,
  );
  expect(events()).toEqual([]);
});

test("traffic outlasts a timed window, and nsys gets time to write its report", async () => {
  const profiling = { type: "nsys-time", delay_secs: 1, duration_secs: 2 };
  const { options } = await project({ serve: { profiling }, env: { SRTCTL_NSYS_BIN: standIn } });
  const started = Date.now();
  const { profiles } = await benchServe(options);
  expect(Date.now() - started).toBeGreaterThan(3000);
  expect(profiles).toEqual(["profiles/agg/local_agg_w0_profile_gpu0-1-2-3.nsys-rep"]);
});

test("behind a prefix that passes on no variables or signals, servers get their environment and still end", async () => {
  const launch = ["env", "-i", `PATH=${process.env.PATH}`, "setsid", "--fork", "--wait"];
  const { options, entries, survivors } = await project({ serve: torch, launch, env: { HF_TOKEN: `it's "${token}"` } });
  expect((await benchServe(options)).profiles).toHaveLength(1);
  expect(entries()[0].token).toBe(`it's "${token}"`);
  expect(survivors()).toEqual([]);
});

test("a manual job serves until Ctrl-C, and then collects its profiles", async () => {
  const { folder, survivors } = await project();
  const command = goldens(["bench", "serve", "--runner", "manual", "--profile", "torch"], { cwd: folder });
  await new Promise((resolve) => command.stderr.on("data", (text) => String(text).includes("Ctrl-C") && resolve()));
  command.kill("SIGINT");
  expect(await command).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("goldens trace") });
  expect(survivors()).toEqual([]);
});

test.each([["--start-step=0"], ["--stop-step=9"]])("%s without a profiler is refused", async (flag) => {
  const { folder } = await project();
  const { exitCode, stderr } = await goldens(["bench", "serve", "--dry-run", flag], { cwd: folder });
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("add --profile torch")]);
});

test("a dry run prints commands that a shell can read, hides secrets, and starts nothing", async () => {
  const { folder, options, events } = await project({ env: { HF_TOKEN: token } });
  const flags = ["--dry-run", "--profile", "torch", "--start-step", "5", "--model", "it's; $(x)", "--out", options.out];
  const { stdout, exitCode } = await goldens(["bench", "serve", ...flags], { cwd: folder });
  expect(exitCode).toBe(0);
  expect(stdout).toContain(`serve 'it'\\''s; $(x)' --host`);
  expect(stdout).toMatch(
    /"delay_iterations":5,"max_iterations":45.*warm-up.*start_profile.*--save-result.*stop_profile/s,
  );
  expect(stdout).not.toContain(token);
  expect([events(), existsSync(options.out)]).toEqual([[], false]);
});

test("unknown values reach the servers, but neither a dry run nor a file", async () => {
  const serve = {
    benchmark: {
      ...traffic,
      extra_args: ["--header", "team=dummy-one", "--burstiness=0.5", "--dataset-name", "random", "-Hdummy-five"],
    },
  };
  const { folder, options, entries, written } = await project({
    serve,
    env: { HF_TOKEN: "dummy-two", FEED: "dummy-three", FLAVOUR: "vanilla", NCCL_ALGO: "Ring" },
    engine: { additional_config: { motto: "dummy-four", level: 2 } },
  });
  const { stdout } = await goldens(["bench", "serve", "--dry-run", "--reveal", "FLAVOUR"], { cwd: folder });
  for (const shown of ["FLAVOUR=vanilla NCCL_ALGO=Ring", '{"motto":"[hidden]","level":2}', "--burstiness=0.5"])
    expect(stdout).toContain(shown);
  await benchServe(options);
  expect(entries()[0].token).toBe("dummy-two");
  expect(stdout + written()).not.toContain("dummy");
});

test("a key among the frontend's arguments is refused too", async () => {
  const { folder } = await project({ bench: { serve: { frontend_args: ["--api-key", "hunter22"] } } });
  const { stderr, exitCode } = await goldens(["bench", "serve", "--dry-run"], { cwd: folder });
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('"--api-key" would show in process lists')]);
});

test.each([
  ["api_key", 12345678],
  ["model_loader_extra_config", { s3: { secret_key: "hunter22" } }, ".s3.secret_key"],
  ["tokenizer", "https://me:hunter22@127.0.0.1/tokenizer"],
])("a secret anywhere in engine.%s is refused before it reaches a command line", async (key, value, field = "") => {
  const { folder } = await project({ engine: { [key]: value } });
  const { stderr, exitCode } = await goldens(["bench", "serve", "--dry-run"], { cwd: folder });
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(`engine.${key}${field} would show in process lists`)]);
  expect(stderr).not.toContain("hunter22");
});
