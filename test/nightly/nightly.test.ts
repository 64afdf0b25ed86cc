import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { afterEach, describe, expect, test, vi } from "vitest";
import { bisect, nightly } from "../../api/nightly.ts";
import { resolveSettings } from "../../nightly/settings.ts";
import { makeRun } from "../goldens/stores/runs.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { startHub } from "../support/hub.ts";
import { makeRepository } from "./repository.ts";

// Here a commit's `errors.json` stands in for its replay. real-vllm.test.ts runs the engine.
vi.mock("../../nightly/run/replay.ts", () => ({
  async judgeReplay(_runner, _golden, target) {
    const figures = target.env.BUILT ? JSON.parse(readFileSync(join(target.env.BUILT, "errors.json"), "utf8")) : {};
    const errors = Object.entries(figures).map(([name, error]) => ({ name, error, limit: 1 }));
    const failed = errors.filter(({ error }) => error > 1).map(({ name }) => name);
    return {
      status: failed.length > 0 ? "fail" : "pass",
      summary: "judged",
      origin: failed[0] ?? null,
      failed,
      errors,
      provenance: target.env.RAN ? { "vllm.commit": target.env.RAN } : {},
    };
  },
}));
afterEach(() => vi.unstubAllEnvs().useRealTimers());

const golden = await makeRun(1);
const states = {
  ".": '{"a":0.1,"b":0.1}',
  "+": '{"a":0.5,"b":0.1}',
  A: '{"a":5,"b":0.1}',
  B: '{"a":0.1,"b":5}',
  x: "",
  "!": "crash",
};

/** One commit a character: `.` is healthy, `+` has drifted, `A` and `B` have faults, `x` does not build and `!` crashes. */
function project(history: string, settings = {}) {
  const [repository, folder] = [makeRepository(), scratch()];
  const add = (more: string) =>
    [...more].map((state) => repository.commit(`state ${state}`, { "errors.json": states[state] }));
  const build = `echo $GOLDENS_COMMIT >> ${folder}/builds; test -s errors.json; mkdir out; cp errors.json out`;
  const config = join(folder, "goldens.yaml");
  const configure = (top = {}) =>
    writeFileSync(
      config,
      JSON.stringify({
        golden,
        ...top,
        nightly: {
          repository: repository.folder,
          device: "My GPU",
          store: "store",
          build,
          env: { BUILT: "{checkout}/out" },
          ...settings,
        },
      }),
    );
  configure();
  const builds = () =>
    existsSync(`${folder}/builds`) ? readFileSync(`${folder}/builds`, "utf8").trim().split("\n") : [];
  const stored = (result, name) => readFileSync(join(folder, "store", result.files, name), "utf8");
  const run = async (options = {}) => (await nightly({ config, ...options })).outcomes;
  return { repository, folder, config, configure, add, commits: add(history), builds, stored, run };
}

describe("nightly", () => {
  test("runs the tip once, leaves the user's tree alone, and catches up", async () => {
    const { repository, commits, add, builds, run } = project("..");
    writeFileSync(join(repository.folder, "errors.json"), "unsaved work");
    vi.stubEnv("GIT_DIR", join(repository.folder, ".git"));
    expect(await run({ catchUp: true })).toMatchObject([
      { sha: commits[1], action: "measured", result: { status: "pass" } },
    ]);
    expect(await run()).toMatchObject([{ action: "reused" }]);
    vi.unstubAllEnvs();
    expect(repository.git("status", "--short", "--branch")).toBe("## main\n M errors.json");

    const later = add("x!A");
    expect((await run({ catchUp: true })).map(({ result }) => result.status)).toEqual([
      "build failed",
      "run failed",
      "fail",
    ]);
    await run({ commit: "HEAD~3", overwrite: true });
    expect(builds()).toEqual([commits[1], ...later, commits[1]]);
  });

  test("runs a commit again for a new golden", async () => {
    const { run, configure } = project(".");
    await run();
    configure({ golden: await makeRun(2) });
    expect([...(await run()), ...(await run())].map(({ action }) => action)).toEqual(["measured", "reused"]);
  });

  test("runs a commit again, and says why, only when a setting that decides its verdict changes", async () => {
    const { run, configure } = project(".");
    const notices = async (top) => {
      configure(top);
      const said = [];
      const [{ action }] = await run({ onNotice: (notice) => said.push(notice.split("since ")[1]) });
      return [action, ...said];
    };
    const waiver = { site: "head", bound: 0.1, reason: "known", expires: "2030-06-30" };
    const top = { waivers: [waiver], env: { A: "1", B: "2", HF_TOKEN: "dummy-one" } };
    vi.useFakeTimers({ toFake: ["Date"], now: new Date("2030-06-30T12:00:00Z"), shouldAdvanceTime: true });
    expect(await notices(top)).toEqual(["measured"]);
    const same = { waivers: [{ ...waiver, reason: "reworded" }], env: { B: "2", A: "1", HF_TOKEN: "dummy-two" } };
    expect(await notices(same)).toEqual(["reused"]);
    expect(await notices({ ...top, waivers: [] })).toEqual(["measured", "the waivers in force changed"]);
    await notices(top);
    vi.setSystemTime(new Date("2030-07-01T12:00:00Z"));
    expect(await notices(top)).toEqual(["measured", "the waivers in force changed"]);
    const other = { engine: { dtype: "half" }, tolerances: { error: 0.01 } };
    expect(await notices(other)).toEqual(["measured", "engine, env, tolerances changed"]);
    expect(await notices(other)).toEqual(["reused"]);
  });

  test.each([
    ["inconclusive", "true", {}],
    ["inconclusive", "echo $GOLDENS_PYTHON -m pip install --target site .", {}],
    ["pass", "echo $GOLDENS_PYTHON -m pip install .", {}],
    ["pass", "true", { PYTHONPATH: "{checkout}", RAN: "g0123456789" }],
    ["pass", "true", { IMAGE: "port:{commit}" }],
  ])("is %s with the build `%s` and the env %j", async (status, build, env) => {
    const progress = [];
    const [{ result }] = await project(".", { build, env }).run({ onProgress: (line) => progress.push(line) });
    expect(result.status).toBe(status);
    expect(progress.join()).not.toContain("running bench");
  });

  test("does not pass a commit of vLLM where the engine reports another", async () => {
    const { repository, configure, run } = project(".");
    const sha = repository.commit("vLLM", { "vllm/__init__.py": "" });
    configure({ env: { RAN: "g0123456789" } });
    expect((await run())[0].result).toMatchObject({
      status: "inconclusive",
      summary: expect.stringContaining("ran vLLM 0123456789, not"),
    });
    configure({ env: { RAN: `${sha}-dirty` } });
    expect((await run())[0].result.status).toBe("pass");
  });

  test("files a commit under its own branch", async () => {
    const { repository, add, run } = project(".");
    repository.git("switch", "--create", "feature/x");
    const [inner] = add("..");
    expect((await run({ commit: "feature/x" }))[0].result.files).toMatch(/^plugin\/feature\/x\/\w{40}\/My_GPU\//);
    expect((await run({ commit: inner }))[0].result.branch).toBe("unmerged");
    await expect(run({ commit: "--upload-pack=false" })).rejects.toThrow("no branch, tag or commit");
  });

  test("stores a failed build with its log, less secrets", async () => {
    vi.stubEnv("HF_TOKEN", "hf_dummy_secret");
    const { run, stored } = project(".", {
      build: "set -x; test -n $HF_TOKEN; sleep 600 & echo no compiler $HF_TOKEN >&2; false",
    });
    const [{ result }] = await run();
    expect(stored(result, "build.log")).toContain("no compiler [hidden]");
    expect(stored(result, "build.log") + stored(result, "summary.md") + JSON.stringify(result)).not.toContain(
      "dummy_secret",
    );
    expect(stored(result, "summary.md")).toContain("BUILD FAILED");
  });

  test("hides a value that it does not know, however the build quotes it", async () => {
    const { run, stored } = project(".", {
      env: { MIRROR_LOGIN: 'dummy"pass\\word', CMAKE_BUILD_TYPE: "Release" },
      build: `${process.execPath} -p 'JSON.stringify([process.env.MIRROR_LOGIN, process.env.CMAKE_BUILD_TYPE])'; false`,
    });
    const [{ result }] = await run();
    expect(stored(result, "build.log")).toContain('["[hidden]","Release"]');
    expect(JSON.stringify(result)).not.toContain("dummy");
  });

  test("a full disk of its own is not stored against the commit", async () => {
    // The build's own script swaps its log for a device that is always full, once.
    const once = join(scratch(), "once");
    const build = `test -e ${once} || { touch ${once}; ln -sf /dev/full $GOLDENS_WORK/latest/build.log; }; echo built`;
    const { run } = project(".", { build, env: { BUILT: "{checkout}" } });
    await expect(run()).rejects.toThrow("ENOSPC");
    expect(await run()).toMatchObject([{ action: "measured", result: { status: "pass" } }]);
  });

  test("a build that hangs fails, and one that is stopped is left for the next run", async () => {
    const hung = project(".", { build: "sleep 600", timeoutMinutes: 0.002 });
    expect((await hung.run())[0].result.summary).toBe("the build took over 0.002 minutes");
    const { run, add, commits } = project(".");
    const stop = new AbortController();
    const onProgress = (status) => status.includes("the build") && stop.abort(new Error("stopped"));
    await expect(run({ signal: stop.signal, onProgress })).rejects.toThrow("stopped");
    add(".");
    await run();
    expect((await run({ catchUp: true }))[0]).toMatchObject({ sha: commits[0], action: "measured" });
  });

  test("a build dies with its runner", async () => {
    const beat = join(scratch(), "beat");
    const { config } = project(".", { build: `wait; while :; do echo >> ${beat}; sleep 0.05; done` });
    const runner = goldens(["nightly", "--config", config]);
    await vi.waitUntil(() => existsSync(beat), 60_000);
    runner.kill("SIGKILL");
    await runner;
    await sleep(500);
    rmSync(beat);
    await sleep(500);
    expect(existsSync(beat)).toBe(false);
  });

  test("leaves a commit to another machine until its claim lapses", async () => {
    const { run, folder, commits } = project(".");
    await run();
    const claim = (until) =>
      writeFileSync(
        join(folder, `store/plugin/main/claims/${commits[0]}.My_GPU.1`),
        JSON.stringify({ id: "", host: `not-${hostname()}`, pids: "", pid: 1, until }),
      );
    claim(Date.now() + 60_000);
    expect(await run({ overwrite: true })).toMatchObject([{ action: "left" }]);
    claim(Date.now() - 1);
    expect(await run({ overwrite: true })).toMatchObject([{ action: "measured" }]);
  });

  test.each(["store", "hf://datasets/team/nightly"])("two runners on %s build each commit once", async (store) => {
    const hub = await startHub();
    for (const [name, value] of Object.entries(hub.env)) vi.stubEnv(name, value);
    const { run, commits, builds } = project(".....", { store });
    await Promise.all([1, 2].map(() => run({ since: commits[0], work: scratch() })));
    expect(builds().sort()).toEqual(commits.slice(1).sort());
    expect((await run({ since: commits[0] })).map(({ action }) => action)).toEqual(Array(4).fill("reused"));
    hub.stop();
  });

  test("runs benchmarks, notes one that fails, and writes v3 records", async () => {
    const benchmarks = {
      serve: `echo '{"output_throughput": 12.5}' > "$GOLDENS_RESULTS/c4.json"`,
      broken: "echo no GPU; exit 3",
    };
    const { run, folder, commits } = project(".", { benchmarks, dashboard: "v3" });
    const [{ result }] = await run();
    expect(result).toMatchObject({
      status: "pass",
      metrics: [{ name: "serve/c4/output_throughput", value: 12.5, better: "higher" }],
      problems: ["benchmark broken failed: exit code 3: no GPU"],
    });
    const records = gunzipSync(
      readFileSync(join(folder, "v3/plugin/main", commits[0], "My_GPU/benchmark_results.json")),
    );
    expect(JSON.parse(String(records))).toMatchObject({
      schema_version: "v3",
      head_sha: commits[0],
      head_branch: "main",
      run_attempt: 1,
      runners: [{ type: "My GPU" }],
      model: { name: "model-1" },
      metric: { name: "output_throughput", benchmark_values: [12.5] },
    });
  });

  test("stores a benchmark's own log and records less secrets", async () => {
    const args = { hf_token: "dummy-one", header: "dummy-two", dtype: "float16" };
    const record = {
      benchmark: { name: "own", extra_info: { args } },
      model: { name: "m" },
      metric: { name: "latency", benchmark_values: [2] },
    };
    const own = `cd "$GOLDENS_RESULTS"; echo "got $FEED" > own.log; echo '${JSON.stringify([record])}' > a.pytorch.json`;
    const settings = { benchmarks: { own }, dashboard: "v3", env: { FEED: "dummy-three", BUILT: "{checkout}/out" } };
    const { run, stored, folder, commits } = project(".", settings);
    const [{ result }] = await run();
    expect(stored(result, "benchmark-own/own.log")).toBe("got [hidden]\n");
    const records = readFileSync(join(folder, "v3/plugin/main", commits[0], "My_GPU/benchmark_results.json"));
    expect(JSON.parse(String(gunzipSync(records))).benchmark.extra_info.args).toEqual({
      hf_token: "[hidden]",
      header: "[hidden]",
      dtype: "float16",
    });
  });

  test("keeps the result when the dashboard refuses its records", async () => {
    const benchmarks = { serve: `echo '{"latency": 2}' > "$GOLDENS_RESULTS/a.json"` };
    const { run, folder } = project(".", { benchmarks, dashboard: "v3" });
    writeFileSync(join(folder, "v3"), "a file, where a folder must be");
    await run();
    expect(await run()).toMatchObject([
      { action: "reused", result: { status: "pass", problems: [expect.stringContaining("the dashboard did not")] } },
    ]);
  });

  test("finds the interpreter of its section from the config's folder", async () => {
    const { run, folder, stored } = project(".", { python: "./store", build: "echo $GOLDENS_PYTHON" });
    mkdirSync(join(folder, "store"));
    expect(stored((await run())[0].result, "build.log")).toBe(`${join(folder, "store")}\n`);
  });

  test.each([
    [
      "nvidia-smi",
      "NVIDIA H100 80GB HBM3, 81559",
      "NVIDIA_H100_80GB_HBM3",
      "install --no-build-isolation --editable .",
    ],
    [
      "amd-smi",
      "GPU: 0\n  ASIC:\n    MARKET_NAME: AMD Instinct MI300X",
      "AMD_Instinct_MI300X",
      "setup.py develop gfx90a;gfx942",
    ],
  ])("with a stand-in for %s, names the device and follows its recipe", async (tool, answer, device, command) => {
    const tools = scratch();
    const script = (name, body) => writeFileSync(join(tools, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    script(tool, `echo '${answer}'`);
    script(
      "python",
      'echo "$@" "$PYTORCH_ROCM_ARCH"; if [ "$2" = venv ]; then mkdir -p "$3/bin"; touch "$3/bin/activate"; fi',
    );
    vi.stubEnv("PATH", `${tools}:${process.env.PATH}`);
    const { run, stored, folder, repository } = project(".", {
      build: undefined,
      device: undefined,
      python: join(tools, "python"),
    });
    repository.commit("move", { "requirements/build/cuda.txt": "", "requirements/rocm-build.txt": "" });
    const [{ result }] = await run();
    expect(readdirSync(join(folder, "store/plugin/main", result.commit.sha))).toEqual([device]);
    expect(stored(result, "build.log")).toContain(command);
    expect(stored(result, "build.log")).toMatch(/-r requirements\/(build\/cuda|rocm-build).txt/);
  });

  test.each(["https://user:key@host.invalid/a/b.git", "git@host.invalid:a/b.git", "ssh://git@host.invalid:22/a/b/"])(
    "%s is named a/b",
    (repository) => {
      expect(resolveSettings({ folder: "/", nightly: { repository } }, {}).name).toBe("a/b");
    },
  );
});

describe("bisect", () => {
  const search = ({ config, commits }, more = {}) => bisect({ config, good: commits[0], bad: commits.at(-1), ...more });

  test.each([
    ["a fault, past commits that do not build or run", "...x!x..AAAAA", 8, 0],
    ["a fault, past another one", "..BBBBB..AA", 9, 0],
    ["a fault right after GOOD", ".A", 1, 0],
    ["a fault behind a commit that does not build", "...xxAAA", 5, 2],
    ["what broke the build", ".A!..xxx", 5, 0],
  ])("finds %s", async (_, history, first, unjudged) => {
    const made = project(history);
    expect(await search(made)).toMatchObject({
      firstBad: { commit: { sha: made.commits[first] } },
      unjudged: { length: unjudged },
    });
    expect(new Set(made.builds()).size).toBe(made.builds().length);
    expect((await search(made)).built).toBe(0);
  });

  test("starts from stored results, and can search again", async () => {
    const made = project("..+++++++++AAAAA");
    for (const at of [9, 12]) await made.run({ commit: made.commits[at] });
    expect((await search(made)).built).toBe(4);
    expect((await search(made, { bad: made.commits[9], series: "a" })).firstBad.commit.sha).toBe(made.commits[2]);
  });

  test("blames the merge that brought a fault", async () => {
    const made = project("...");
    made.repository.git("switch", "--create", "side");
    made.add(".A");
    made.repository.git("switch", "main");
    made.repository.git("merge", "--no-ff", "side", "--message", "Merge side");
    made.commits.push(...made.add("AA"));
    expect((await search(made)).firstBad.commit.subject).toBe("Merge side");
  });

  test("refuses ends that do not differ, or are swapped", async () => {
    const made = project("..+");
    await expect(search(made)).rejects.toThrow("nothing to look for");
    await expect(search(project("x.A"))).rejects.toThrow("GOOD cannot be judged: the build failed");
    await expect(search(made, { series: "c" })).rejects.toThrow('no "c" (it has a, b)');
    await expect(search(made, { good: "main", bad: "main~1" })).rejects.toThrow("GOOD is the older commit");
  });
});
